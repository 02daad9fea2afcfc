from setuptools import find_packages, setup

setup(
    name="demoforge_data",
    version="0.1.0",
    packages=find_packages(exclude=["test"]),
    package_data={"demoforge_data.report": ["templates/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/demoforge_data"]),
        ("share/demoforge_data", ["package.xml"]),
    ],
    extras_require={"test": ["pytest"]},
)
