from setuptools import find_packages, setup

setup(
    name="demoforge_learn",
    version="0.1.0",
    packages=find_packages(exclude=["test"]),
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/demoforge_learn"]),
        ("share/demoforge_learn", ["package.xml"]),
    ],
    extras_require={"test": ["pytest"]},
    entry_points={"console_scripts": ["policy_runner = demoforge_learn.nodes.policy_runner:main"]},
)
