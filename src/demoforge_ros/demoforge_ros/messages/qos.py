"""Topics as rclpy wants them: message classes and QoS profiles."""

import importlib
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from demoforge_ros.topics import Delivery, Topic

# A stream's queue holds four seconds of the fastest topic.
_DEPTHS = {Delivery.STREAM: 1000, Delivery.NEWEST: 1, Delivery.LATCHED: 1, Delivery.HISTORY: 100}


def qos_profile(topic: Topic) -> QoSProfile:
    return QoSProfile(
        depth=_DEPTHS[topic.delivery],
        reliability=ReliabilityPolicy.RELIABLE,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if topic.latched else DurabilityPolicy.VOLATILE,
    )


def message_class(topic: Topic) -> Any:
    package, _, name = topic.type.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), name)
