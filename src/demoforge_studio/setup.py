from setuptools import find_packages, setup

setup(
    name="demoforge_studio",
    version="0.1.0",
    packages=find_packages(exclude=["test"]),
    package_data={"demoforge_studio": ["page/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/demoforge_studio"]),
        ("share/demoforge_studio", ["package.xml"]),
    ],
    extras_require={"test": ["pytest"]},
    entry_points={"console_scripts": ["studio = demoforge_studio.nodes.studio:main"]},
)
