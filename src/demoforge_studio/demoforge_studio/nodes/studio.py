"""Serves the operator's page for a running rig."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from std_msgs.msg import String

from demoforge_core.config.base import parse
from demoforge_core.geometry.poses import unflatten
from demoforge_core.profile import Profile
from demoforge_core.streams.documents import (
    ProfileDocument,
    SceneDocument,
    StatusDocument,
    TakeCheck,
    TakeEvent,
)
from demoforge_core.streams.tracked_input import InputSample, TrackedPose
from demoforge_leader.keyboard.actions import Reply, ServiceCall, service_peers
from demoforge_leader.nodes.caller import ServiceCaller
from demoforge_ros import topics
from demoforge_ros.messages import decode, encode
from demoforge_ros.node.base import Health, RigNode
from demoforge_ros.node.parameters import Parameters, refuse_undeclared
from demoforge_ros.node.spin import run
from demoforge_studio.extra import check_extra
from demoforge_studio.operate.config import StudioConfig
from demoforge_studio.operate.status import NodeDiagnostic

_TICK_HZ = 50
_DRAW_HZ = 30
_NICENESS = 5
_TUNING_PEERS = dict.fromkeys((topics.TUNE_PROFILE, topics.SAVE_PROFILE), "teleop_controller")


class Studio(RigNode):
    def __init__(self) -> None:
        super().__init__("studio")
        config = Parameters(self, StudioConfig()).value
        refuse_undeclared(self)
        check_extra()
        self.get_logger().info("preparing the scene")
        from demoforge_studio.nodes.previews import CameraPreviews
        from demoforge_studio.operate.session import OperatorSession, RigConnection

        self._arms = config.load_brief().robot.arms
        peers = service_peers(list(self._arms))
        if config.real:
            del peers[topics.RESET]
        self._caller, self._tuner = ServiceCaller(self, peers), ServiceCaller(self, _TUNING_PEERS)
        moves = self.publisher(topics.INPUT_KEYS)
        self._session = session = OperatorSession(
            config,
            RigConnection(
                self._send, self._track, lambda action: moves.publish(String(data=action))
            ),
            self.now_ns(),
        )
        self._previews = CameraPreviews(self, config, session.tabs)
        self._collectors: list[Callable[[], None]] = []
        if session.is_input:
            tracked = (*topics.INPUT_POSES.values(), *topics.INPUT_JOYS.values())
            self._inputs = {topic: self.publisher(topic) for topic in tracked}
        else:
            _lower_priority()
            for part, topic in topics.INPUT_POSES.items() if config.profile else ():
                self._poll(topic, partial(self._on_hand, part))
        for arm in self._arms:
            on_status = partial(session.on_status, arm)
            self.subscribe_document(topics.CONTROL_STATUS.of(arm), StatusDocument, on_status)
            if config.real:
                self._poll(topics.JOINT_STATES.of(arm), partial(self._on_joints, arm))
        if not config.real:
            self._poll(
                topics.SIM_STATE, lambda message: session.on_sim_state(decode.sim_state(message))
            )
            self.subscribe_document(topics.SIM_SCENE, SceneDocument, session.on_scene)
        self.subscribe_document(topics.TAKE_EVENTS, TakeEvent, session.status.takes.on_event)
        self.subscribe_document(topics.TAKE_CHECKS, TakeCheck, session.status.takes.on_check)
        self.subscribe_document(topics.PROFILE, ProfileDocument, self._on_profile)
        self.subscribe(topics.DATASET, lambda message: session.tabs.show(folder=message.data))
        self.subscribe(topics.INPUT_ORIGIN, self._on_origin)
        self.subscribe(topics.DIAGNOSTICS, self._on_diagnostics)
        self.every(1 / _TICK_HZ, self._tick)
        self.every(1 / _DRAW_HZ, self._draw)
        # Not in a diagnostic, as anyone on the graph could read the token there.
        print(f"The studio is at {session.server.url}", flush=True)

    def health(self) -> Health:
        return self._caller.awaited() or Health("serving", values={"tabs": len(self._session.tabs)})

    def close(self, hurried: Callable[[], bool]) -> None:
        self._session.close()
        self._previews.close()

    def _send(self, call: ServiceCall, on_reply: Callable[[Reply], None]) -> None:
        caller = self._tuner if call.service in _TUNING_PEERS else self._caller
        caller.send(call, on_reply)

    def _poll(self, topic: topics.Topic, callback: Callable[[Any], None]) -> None:
        self._collectors.append(self.on_demand(topic.newest(), callback))

    def _tick(self) -> None:
        self._session.tick(self.now_ns)
        self._caller.poll()
        self._tuner.poll()

    def _draw(self) -> None:
        if self._session.tabs:
            for collect in self._collectors:
                collect()
            self._session.draw()

    def _track(self, part: str, sample: InputSample) -> None:
        table = topics.INPUT_POSES if isinstance(sample, TrackedPose) else topics.INPUT_JOYS
        self._inputs[table[part]].publish(encode.tracked(sample, self.frame_prefix))

    def _on_hand(self, part: str, message: Any) -> None:
        self._session.tracking.on_pose(part, decode.tracked_pose(message))

    def _on_joints(self, arm: str, message: Any) -> None:
        self._session.on_joints(arm, decode.joints(message, self._arms[arm].joints))

    def _on_profile(self, document: ProfileDocument) -> None:
        self._session.on_profile(parse(Profile, document.profile, "its profile"))

    def _on_origin(self, message: Any) -> None:
        self._session.tracking.hands.origin = unflatten(decode.tracked_pose(message).flat)

    def _on_diagnostics(self, message: Any) -> None:
        for status in message.status:
            space, _, node = f"/{status.name}".rpartition("/")
            if status.hardware_id == "demoforge" and (space or "/") == self.get_namespace():
                values = {pair.key: pair.value for pair in status.values}
                report = NodeDiagnostic(ord(status.level), status.message, values, time.monotonic())
                self._session.status.reports[node] = report


def _lower_priority() -> None:
    """Make every thread a batch one, so that waking it never interrupts a controller."""
    for thread in (int(entry.name) for entry in Path("/proc/self/task").iterdir()):
        with suppress(OSError):
            os.sched_setscheduler(thread, os.SCHED_BATCH, os.sched_param(0))
            os.setpriority(
                os.PRIO_PROCESS, thread, max(_NICENESS, os.getpriority(os.PRIO_PROCESS, 0))
            )


def main() -> None:
    run(Studio)
