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
)
