"""The channel in which a simulated take holds its objects' joint positions."""

from collections.abc import Mapping

from demoforge_core.geometry.poses import Array
from demoforge_core.streams.series import Channel, VectorStream
from demoforge_data.take.contents import Take

OBJECT_JOINTS = "object_joints"
"""In metres and radians. The joint cabinet/slide has the column cabinet.slide."""


def joint_channels(t: Array, qpos: Array, addresses: Mapping[str, int]) -> dict[str, Channel]:
    """Pick the channel of joints out of rows of `qpos`. Without joints there is none."""
    if not addresses:
        return {}
    names = tuple(name.replace("/", ".") for name in addresses)
    return {OBJECT_JOINTS: Channel(t, qpos[:, list(addresses.values())], names)}


def object_joints(take: Take) -> dict[str, VectorStream]:
    """Give each joint's positions, as one column, by a name such as cabinet/slide."""
    if not (channel := take.channels.get(OBJECT_JOINTS)):
        return {}
    return {
        name.replace(".", "/", 1): VectorStream(channel.t, channel.values[:, [column]])
        for column, name in enumerate(channel.names)
    }
