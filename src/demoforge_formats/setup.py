from setuptools import find_packages, setup

setup(
    name="demoforge_formats",
    version="0.1.0",
    packages=find_packages(exclude=["test"]),
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/demoforge_formats"]),
        ("share/demoforge_formats", ["package.xml"]),
    ],
    extras_require={"test": ["pytest"]},
    entry_points={
        "demoforge.recorders": [
            "reference_rig = demoforge_formats.reference_rig.recorder:ReferenceRig",
        ],
        "demoforge.input_readers": [
            "isaac_episodes = demoforge_formats.isaac_episodes.recorded_input:read",
            "isaac_teleop = demoforge_formats.isaac_teleop.recorded_input:read",
        ],
    },
)
