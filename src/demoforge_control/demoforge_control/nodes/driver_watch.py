"""Keeps a `DriverState` up to date. What needs messages that are not installed is left out."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from demoforge_control.follower.config import FollowerConfig
from demoforge_control.follower.driver_state import DriverState
from demoforge_core.streams.documents import ReadinessDocument
from demoforge_core.streams.refusal import Refusal
from demoforge_ros import topics
from demoforge_ros.node.base import RigNode
from demoforge_ros.topics import Delivery, Topic

_ASK_S = 0.25
_PATIENCE_S = 2.0


class DriverWatch:
    def __init__(self, node: RigNode, config: FollowerConfig) -> None:
        self.state = state = DriverState(config)
        self.unchecked: list[str] = []
        self._take_scaling: Callable[[], None] | None = None
        if name := config.program_running:
            topic = Topic(name, "std_msgs/msg/Bool", Delivery.LATCHED)
            node.subscribe(topic, lambda said: setattr(state, "program_running", said.data))
        if name := config.speed_scaling:
            topic = Topic(name, "std_msgs/msg/Float64", Delivery.NEWEST)
            self._take_scaling = node.on_demand(
                topic, lambda said: setattr(state, "speed_scaling", said.data)
            )
        if name := config.safety_mode:
            topic = Topic(name, "ur_dashboard_msgs/msg/SafetyMode", Delivery.LATCHED)
            try:
                node.subscribe(topic, lambda said: setattr(state, "safety_mode", said.mode))
            except ImportError:
                self.unchecked.append("the safety mode (no ur_dashboard_msgs)")
        if name := config.readiness:
            topic = replace(topics.DRIVER_READINESS, name=name)
            node.subscribe_document(
                topic, ReadinessDocument, lambda said: setattr(state, "reported", said.refusal)
            )
        if config.controller:
            self._ask_the_manager(node, config)

    def fault(self) -> Refusal | None:
        """Say why the driver would ignore a command, if it would."""
        if self._take_scaling:
            self._take_scaling()
        return self.state.fault()

    def _ask_the_manager(self, node: RigNode, config: FollowerConfig) -> None:
        try:
            from controller_manager_msgs.srv import ListControllers
        except ImportError:
            self.unchecked.append(
                f"that {config.controller} is active (no controller_manager_msgs)"
            )
            return
        client = node.create_client(
            ListControllers, f"{config.controller_manager}/list_controllers"
        )
        self.state.asks_the_manager = True
        future: Any = None
        asked_s = 0.0

        def ask() -> None:
            nonlocal future, asked_s
            if future and future.done():
                self.state.controllers = {c.name: c.state for c in future.result().controller}
            elif future and time.monotonic() - asked_s < _PATIENCE_S:
                return
            elif future:
                client.remove_pending_request(future)
                self.state.controllers = None
            future, asked_s = client.call_async(ListControllers.Request()), time.monotonic()

        node.every(_ASK_S, ask)
