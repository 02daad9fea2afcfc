"""The reference rig's ROS parameter file, which holds other nodes' parameters too."""

from collections.abc import Iterator
from typing import Any

from demoforge_core.config.base import parse
from demoforge_core.errors import ConfigError
from demoforge_leader.arms.calibration import GelloCalibration
from demoforge_leader.arms.dialects.gello_software import Servos

_SECTION = "ros__parameters"


class _Publisher(Servos):
    port: str | None = None
    start_joints: list[Any] | None = None


def read(data: dict[str, Any], file: str) -> dict[str, GelloCalibration]:
    nodes, leaders = dict(_nodes(data, "")), {}
    for node, parameters in nodes.items():
        if any(key in parameters for key in Servos.model_fields):
            found = parse(_Publisher, parameters, where := f"{file}, {node}")
            # In a namespace, that is what names the arm.
            name = node.rpartition("/")[0] or node
            leaders[node if name in leaders else name] = found.calibration(
                found.port, found.start_joints, where
            )
    if nodes and not leaders:
        raise ConfigError(f"{file}: none of its nodes ({', '.join(nodes)}) has joint_ids.")
    return leaders


def _nodes(data: dict[str, Any], name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for key, value in data.items():
        if key == _SECTION and isinstance(value, dict):
            yield name.strip("/"), value
        elif isinstance(value, dict):
            yield from _nodes(value, f"{name}/{str(key).strip('/')}")
