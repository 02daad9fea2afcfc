from setuptools import find_packages, setup

setup(
    name="demoforge",
    version="0.1.0",
    packages=find_packages(exclude=["test"]),
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/demoforge"]),
        ("share/demoforge", ["package.xml"]),
    ],
    extras_require={"test": ["pytest"]},
    entry_points={"console_scripts": ["demoforge = demoforge._cli.main:main"]},
)
