from setuptools import find_packages, setup

setup(
    name="demoforge_record",
    version="0.1.0",
    packages=find_packages(exclude=["test"]),
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/demoforge_record"]),
        ("share/demoforge_record", ["package.xml"]),
    ],
    extras_require={"test": ["pytest"]},
    entry_points={
        "console_scripts": [
            "recorder = demoforge_record.nodes.recorder:main",
            "metadata_writer = demoforge_record.nodes.metadata_writer:main",
            "input_player = demoforge_record.nodes.input_player:main",
            "usb_cameras = demoforge_record.nodes.usb_cameras:main",
        ]
    },
)
