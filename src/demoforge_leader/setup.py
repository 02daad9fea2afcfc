from setuptools import find_packages, setup

setup(
    name="demoforge_leader",
    version="0.1.0",
    packages=find_packages(exclude=["test"]),
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/demoforge_leader"]),
        ("share/demoforge_leader", ["package.xml"]),
    ],
    extras_require={"test": ["pytest"]},
    entry_points={
        "console_scripts": [
            "deadman_switch = demoforge_leader.nodes.deadman_switch:main",
            "feetech_follower = demoforge_leader.nodes.feetech_follower:main",
            "gello_leader = demoforge_leader.nodes.gello_leader:main",
            "joy_device = demoforge_leader.nodes.joy_device:main",
            "teleop_input = demoforge_leader.nodes.teleop_input:main",
            "teleop_keys = demoforge_leader.nodes.teleop_keys:main",
        ]
    },
)
