"""The catalog's tools."""

from collections.abc import Iterator

from demoforge._doctor.catalog import Capability, capabilities
from demoforge._doctor.finding import Finding

_BUILT_IN = ("record", "mcap", "sqlite3")


def check_teleop() -> Iterator[Finding]:
    return map(_finding, capabilities("teleop").values())


def check_data() -> Iterator[Finding]:
    return map(_finding, capabilities("data").values())


def _finding(capability: Capability) -> Finding:
    label = capability.tool.label
    if found := capability.locate():
        return Finding(label, "ok", str(found))
    detail = f"not found ({capability.targets()})"
    if capability.name in _BUILT_IN:
        detail += "; only `ros2 bag` needs it"
    return Finding(label, "absent", detail, capability.fix(), capability.name == "replicator")
