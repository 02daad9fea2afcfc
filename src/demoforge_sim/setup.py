from setuptools import find_packages, setup

setup(
    name="demoforge_sim",
    version="0.1.0",
    packages=find_packages(exclude=["test"]),
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/demoforge_sim"]),
        ("share/demoforge_sim", ["package.xml"]),
    ],
    extras_require={"test": ["pytest"]},
    entry_points={
        "console_scripts": [
            "sim_bridge = demoforge_sim.nodes.sim_bridge:main",
        ]
    },
)
