"""Message definitions, from the installed interface packages, in the form that bags store."""

import json
from dataclasses import dataclass
from functools import cache

from demoforge_core.config.installed_files import install_prefixes
from demoforge_core.errors import DemoforgeError


@dataclass(frozen=True)
class Definition:
    text: str
    """The type's .msg file, then that of every type that it uses."""
    type_hash: str


@cache
def message_definition(type_name: str) -> Definition:
    """Read the installed definition of a type, such as std_msgs/msg/String."""
    # The type's description lists the types that it uses, however deeply nested.
    listed = json.loads(_installed(type_name, "json"))["type_hashes"]
    hashes = {entry["type_name"]: entry["hash_string"] for entry in listed}
    parts = [_installed(type_name, "msg")]
    for used in hashes:
        if used != type_name:
            parts += ["=" * 80, f"MSG: {used.replace('/msg/', '/')}", _installed(used, "msg")]
    return Definition("\n".join(parts), hashes[type_name])


def _installed(type_name: str, suffix: str) -> str:
    for prefix in install_prefixes():
        if (path := prefix / "share" / f"{type_name}.{suffix}").is_file():
            return path.read_text(encoding="utf-8")
    raise DemoforgeError(
        f"share/{type_name}.{suffix} is not installed, and a bag must hold it. "
        "Source ROS 2 Jazzy's setup.bash, or install demoforge[ros]."
    )
