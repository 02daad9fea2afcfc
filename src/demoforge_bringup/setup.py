from pathlib import Path

from setuptools import setup

# `launch` and `config` are symlinks to the top of the workspace.
shared = [
    (f"share/demoforge_bringup/{file.parent}", [str(file)])
    for folder in ("launch", "config")
    for file in sorted(Path(folder).rglob("*"))
    if file.is_file()
]

setup(
    name="demoforge_bringup",
    version="0.1.0",
    packages=[],
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/demoforge_bringup"]),
        ("share/demoforge_bringup", ["package.xml"]),
        *shared,
    ],
    extras_require={"test": ["pytest"]},
)
