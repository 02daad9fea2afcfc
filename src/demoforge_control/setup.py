from setuptools import find_packages, setup

setup(
    name="demoforge_control",
    version="0.1.0",
    packages=find_packages(exclude=["test"]),
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/demoforge_control"]),
        ("share/demoforge_control", ["package.xml"]),
    ],
    extras_require={"test": ["pytest"]},
    entry_points={
        "console_scripts": [
            "arm_bridge = demoforge_control.nodes.arm_bridge:main",
            "eef_delta_controller = demoforge_control.nodes.eef_delta_controller:main",
            "rig_guard = demoforge_control.nodes.rig_guard:main",
            "teleop_controller = demoforge_control.nodes.teleop_controller:main",
        ]
    },
)
