from setuptools import find_packages, setup

setup(
    name="demoforge_rollout",
    version="0.1.0",
    packages=find_packages(exclude=["test"]),
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/demoforge_rollout"]),
        ("share/demoforge_rollout", ["package.xml"]),
    ],
    extras_require={"test": ["pytest"]},
    entry_points={
        "console_scripts": [
            "scripted_operator = demoforge_rollout.nodes.scripted_operator:main",
        ]
    },
)
