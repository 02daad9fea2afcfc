"""Publishes only a bag's leaders, so that they drive the controller and the simulation again."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.serialization import deserialize_message
from std_srvs.srv import Trigger

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import SceneDocument
from demoforge_core.streams.refusal import Refusal, RefusalCode
from demoforge_record.bags.bag import Bag
from demoforge_record.bags.decoding import plain_bytes
from demoforge_record.bags.storage.base import BagRecord
from demoforge_record.nodes.bag_player import BagPlayer, Steps, parse_arguments
from demoforge_record.playback.leader_cues import LeaderCues, Reset, ServiceCue
from demoforge_ros import topics
from demoforge_ros.messages import encode
from demoforge_ros.node.spin import run
from demoforge_ros.topics import Delivery, Topic

_HOLD_PERIOD_S = 1 / 30
_CALL_PATIENCE_S = 60.0
_RETRY_S = 0.1
_ALREADY_DONE = (RefusalCode.ALREADY_ENGAGED, RefusalCode.NOT_ENGAGED)


class LeaderPlayer(BagPlayer):
    """Plays a bag's leaders, and repeats the operator's service calls.

    While a call is pending, the bag waits and the leaders rest.
    """

    def __init__(self, bag: Bag, rate: float, loop: bool) -> None:
        self._cues = cues = LeaderCues(bag)
        super().__init__(bag, cues.published, rate, loop)
        self._read |= cues.watched
        self._held: dict[str, Any] = {}
        self._callers: dict[str, Any] = {}
        self._scene: SceneDocument | None = None
        self._moved = False
        scene = Topic(cues.scene, topics.SIM_SCENE.type, Delivery.LATCHED)
        self.subscribe_document(scene, SceneDocument, lambda s: setattr(self, "_scene", s))

    def _play_once(self) -> Steps:
        yield from super()._play_once()
        for call in self._cues.finish():
            yield from self._call(call.service)

    def _act(self, record: BagRecord) -> Steps:
        name = record.topic.name
        if name in self._cues.leaders:
            self._held[name] = deserialize_message(
                plain_bytes(record), self._publishers_by_topic[name].msg_type
            )
            self._publish_held(name)
        elif name in self._publishers_by_topic:
            yield from super()._act(record)
        cue, paused_s = self._cues.follow(record), time.monotonic()
        if isinstance(cue, ServiceCue):
            self._moved = True
            yield from self._call(cue.service)
        elif isinstance(cue, Reset):
            yield from self._reset(cue.number)
        if cue:
            self._began_s += time.monotonic() - paused_s

    def _publish_held(self, name: str) -> None:
        # The controller drops a stamp that repeats, and a new take is cut by stamps.
        self._held[name].header.stamp = encode.time(self.now_ns())
        self._publishers_by_topic[name].publish(self._held[name])

    def _reset(self, number: int) -> Steps:
        """Reset the simulation until it has been reset `number` times.

        With the recorded seed, the reset of the same number draws the same layout.
        """
        service = self._cues.namespace + topics.RESET
        yield from self._waiting(lambda: self._scene is not None, self._cues.scene)
        ahead = number - (self._scene.resets if self._scene else 0)
        for _ in range(max(ahead, 1 if self._moved else 0)):
            yield from self._call(service)
        self._moved = False

    def _call(self, service: str) -> Steps:
        if service not in self._callers:
            self._callers[service] = self.create_client(Trigger, service)
        client, deadline = self._callers[service], time.monotonic() + _CALL_PATIENCE_S
        yield from self._waiting(client.service_is_ready, service)
        while True:
            future = client.call_async(Trigger.Request())
            yield from self._waiting(future.done, service)
            reply = future.result()
            refusal = Refusal.from_text(reply.message)
            if reply.success or (refusal and refusal.code in _ALREADY_DONE):
                self.get_logger().info(f"{service}: {reply.message}")
                return
            if time.monotonic() > deadline:
                raise DemoforgeError(f"{service} refused: {reply.message}")
            again_s = time.monotonic() + _RETRY_S
            yield from self._waiting(lambda: time.monotonic() > again_s, service)  # noqa: B023

    def _waiting(self, condition: Callable[[], bool], peer: str) -> Steps:
        began_s = held_s = time.monotonic()
        while not condition():
            if (now_s := time.monotonic()) > began_s + _CALL_PATIENCE_S:
                raise DemoforgeError(
                    f"{peer} does not answer. Start the rig: demoforge teleop start teleop_sim"
                )
            if now_s > held_s + _HOLD_PERIOD_S:
                held_s = now_s
                for name in self._held:
                    self._publish_held(name)
            yield


def _make() -> LeaderPlayer:
    given = parse_arguments()
    return LeaderPlayer(Bag(given.bag), given.rate, given.loop)


if __name__ == "__main__":
    run(_make)
