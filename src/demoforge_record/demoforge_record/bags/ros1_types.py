"""Turns ROS 1 messages into ROS 2's, so that one decoder serves both."""

import re
from collections.abc import Callable

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore

_HEADER = "std_msgs/msg/Header"


def as_ros2(type_name: str, definition: str) -> tuple[str, Callable[[bytes], bytes]]:
    """Give a ROS 1 type's definition in ROS 2's terms, and what converts its messages to CDR.

    Fields get lower-case names, as ROS 2 requires, and a header loses its `seq`.

    Raises:
        ValueError: If the definition cannot be read. The converter raises it for a bad message.
    """
    store = get_typestore(Stores.EMPTY)
    try:
        types = get_types_from_msg(definition, type_name)
        types |= get_types_from_msg("builtin_interfaces/Time stamp\nstring frame_id", _HEADER)
        store.register(
            {
                name: ([], [(_field_name(field), kind) for field, kind in fields])
                for name, (_, fields) in types.items()
            }
        )
        text = store.generate_msgdef(type_name, ros_version=2)[0]
    except TypesysError as error:
        raise ValueError(error) from None

    def to_cdr(data: bytes) -> bytes:
        try:
            return bytes(store.ros1_to_cdr(data, type_name))
        except SerdeError as error:
            raise ValueError(error) from None

    return text, to_cdr


def _field_name(name: str) -> str:
    return re.sub("_+", "_", name.lower()).rstrip("_")
