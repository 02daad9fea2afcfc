"""Publishes the tracked input from keys, and from a joystick or a Twist."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from demoforge_core.errors import DemoforgeError, lookup
from demoforge_core.streams.tracked_input import SIDES, TrackedPose
from demoforge_leader.joystick.mapping import Joystick, JoystickConfig
from demoforge_leader.virtual_hands import HAND_ACTIONS, VirtualHands
from demoforge_ros import topics
from demoforge_ros.messages import encode
from demoforge_ros.node.base import Health, RigNode
from demoforge_ros.node.polled import Feed
from demoforge_ros.topics import Topic

_RATE_HZ = 50
_FIND_TWIST_S = 0.5
_SILENCE_S = 1.0
_TWISTS = [Topic("cmd_vel", f"geometry_msgs/msg/{kind}") for kind in ("Twist", "TwistStamped")]


class VirtualInput:
    """Moves the virtual hands as keys, a joystick or a Twist ask, and publishes them.

    `act` is given a button's action, unless that is one for the hands.
    """

    def __init__(
        self,
        node: RigNode,
        hands: VirtualHands,
        act: Callable[[str], None],
        joystick: JoystickConfig | None,
        twist: bool,
    ) -> None:
        self._node, self._hands, self._act = node, hands, act
        self._ticked_s = time.monotonic()
        self._received_s = 0.0
        self._publishers = {
            side: (
                node.publisher(topics.INPUT_POSES[side]),
                node.publisher(topics.INPUT_JOYS[side]),
            )
            for side in map(str, SIDES)
        }
        node.subscribe(topics.INPUT_KEYS, lambda message: self._on_action(message.data))
        self._joystick = joystick and Joystick(joystick, hands)
        if joystick:
            node.subscribe(topics.JOY, self._on_joy)
        self._twists = Feed(node, _twists(node), depth=1) if twist else None
        if self._twists:
            node.every(_FIND_TWIST_S, self._find_twist)
        node.every(1 / _RATE_HZ, self._tick)

    def health(self) -> Health:
        if self._joystick and time.monotonic() - self._received_s > _SILENCE_S:
            return Health.waiting("the joystick", topics.JOY.name)
        if self._twists and not self._twists.polled:
            return Health.waiting("a Twist", _TWISTS[0].name)
        part = self._hands.part
        moving = f"moving the {part} hand" if part in SIDES else f"moving the {part}"
        if self._joystick and (ignored := self._joystick.ignored_axes()):
            return Health.warning(
                f"{moving}, but ignoring {', '.join(ignored)}: never seen at rest. Release it. "
                "If it is a trigger, give a joystick:= file that fits this device"
            )
        return Health(moving)

    def close(self) -> None:
        if self._twists:
            self._twists.close()

    def _find_twist(self) -> None:
        if self._twists:
            self._twists.look()

    def _on_action(self, action: str) -> None:
        lookup("action", action, HAND_ACTIONS)
        self._hands.act(action)
        if action == "switch":
            self._node.report()

    def _on_joy(self, message: Any) -> None:
        assert self._joystick
        for action in self._joystick.read(list(message.axes), list(message.buttons)):
            if action in HAND_ACTIONS:
                self._on_action(action)
            else:
                self._act(action)
        self._received_s = time.monotonic()

    def _on_twist(self, message: Any) -> None:
        twist = getattr(message, "twist", message)
        rates = np.array([[part.x, part.y, part.z] for part in (twist.linear, twist.angular)])
        if not np.isfinite(rates).all():
            raise DemoforgeError("it is not finite")
        self._hands.push(rates.ravel() / self._hands.speeds)

    def _tick(self) -> None:
        if self._twists and (polled := self._twists.polled):
            for _, data in polled.take():
                self._node.deliver(polled.topic, self._on_twist, polled.parse(data))
        now_s, stamp_ns = time.monotonic(), self._node.now_ns()
        elapsed_s, self._ticked_s = min(now_s - self._ticked_s, 5 / _RATE_HZ), now_s
        for side, sample in self._hands.advance(stamp_ns, elapsed_s) if stamp_ns else ():
            pose, joy = self._publishers[side]
            message = encode.tracked(sample, self._node.frame_prefix)
            (pose if isinstance(sample, TrackedPose) else joy).publish(message)


def _twists(node: RigNode) -> list[Topic]:
    return [Topic(node.resolve_topic_name(topic.name), topic.type) for topic in _TWISTS]
