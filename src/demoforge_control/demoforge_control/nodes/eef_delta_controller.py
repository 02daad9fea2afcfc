"""Runs the EEF-delta controller for one arm."""

import math
import time
from collections import deque
from functools import partial
from typing import Any

from demoforge_control.config import load_controller_config
from demoforge_control.eef_delta import EefDeltaController, Inputs
from demoforge_control.gates import CHAINS_DISAGREE
from demoforge_control.inbox import Inbox
from demoforge_core.config import Config
from demoforge_core.documents import ControllerDocument, TakeEvent
from demoforge_core.errors import DemoforgeError
from demoforge_core.poses import flatten
from demoforge_core.samples import Mode, Request, VectorSample
from demoforge_core.task import load_task
from demoforge_robot.chain import measure_chain
from demoforge_ros import decode, encode, topics
from demoforge_ros.node import Health, RigNode
from demoforge_ros.parameters import Parameters
from demoforge_ros.spin import run

# News of a take's start comes after the start, so some earlier states are kept.
_SNAPSHOT_EVERY_S = 0.25
_SNAPSHOTS_KEPT = 8

_SERVICES = {
    topics.ENGAGE: (Request.ENGAGE, "engaged"),
    topics.DISENGAGE: (Request.DISENGAGE, "disengaged"),
    topics.RECLUTCH: (Request.RECLUTCH, "anchored again"),
}


class ControllerNodeConfig(Config):
    task: str = "carrot_in_pot"
    """A built-in task or a path. It gives the robot."""
    arm: str = ""
    """Which arm to drive. If empty, the robot's only one."""
    config: str = "eef_delta"
    """A built-in controller config or a path. It gives the defaults of the other parameters."""


class EefDeltaControllerNode(RigNode):
    def __init__(self) -> None:
        super().__init__("eef_delta_controller")
        setup = Parameters(self, ControllerNodeConfig()).value
        self._tuning = Parameters(self, load_controller_config(setup.config), live=("pos_scale",))
        robot = load_task(setup.task).robot
        self._arm = arm = robot.choose_arm(setup.arm)
        self._joints = robot.arms[arm].joints
        self._frame = topics.BASE_FRAME.format(arm)
        config = self._tuning.value
        self._controller = EefDeltaController(measure_chain(robot.arms[arm]), config)

        self._leader, self._follower = Inbox(), Inbox()
        self._deadman_s = self._ticked_s = self._snapshot_s = -math.inf
        self._request = Request.NONE
        self._mode = Mode.DISENGAGED
        self._snapshots: deque[ControllerDocument] = deque(maxlen=_SNAPSHOTS_KEPT)

        self._command = self.publisher(topics.COMMAND.of(arm))
        self._target = self.publisher(topics.TARGET_POSE.of(arm))
        self._state = self.publisher(topics.CONTROL_STATE.of(arm))
        self._snapshot = self.publisher(topics.CONTROL_SNAPSHOT.of(arm))
        for topic, inbox in ((topics.LEADER, self._leader), (topics.JOINT_STATES, self._follower)):
            self.subscribe(topic.of(arm).newest(), partial(self._receive, inbox))
        self.subscribe(topics.DEADMAN.of(arm), self._on_deadman)
        self.subscribe_document(topics.TAKE_EVENTS, TakeEvent, self._on_take_event)
        for service, (request, reply) in _SERVICES.items():
            self.serve(service.format(arm), partial(self._ask, request, reply))
        self.every(config.period_s, self._tick)

    def health(self) -> Health:
        now_s, stale_s, note = time.monotonic(), self._tuning.value.stale_s, self._controller.note
        for inbox, peer, topic in (
            (self._follower, "sim_bridge or the arm's driver", topics.JOINT_STATES),
            (self._leader, "the leader", topics.LEADER),
        ):
            if inbox.age_s(now_s) > stale_s:
                waiting = Health.waiting(peer, topic.of(self._arm).name)
                return Health.error(f"{waiting.message}; {note}") if note else waiting
        state = "engaged" if self._mode.engaged else "holding"
        return Health.warning(f"{state}; {note}") if note else Health(state)

    def _receive(self, inbox: Inbox, message: Any) -> None:
        inbox.put(decode.joints(message, self._joints), time.monotonic())

    def _on_deadman(self, message: Any) -> None:
        self._deadman_s = time.monotonic() if message.data else -math.inf

    def _on_take_event(self, event: TakeEvent) -> None:
        earlier = [snapshot for snapshot in self._snapshots if snapshot.stamp_ns < event.stamp_ns]
        if event.event == "start" and earlier:
            self._snapshot.publish(encode.document(earlier[-1]))

    def _ask(self, request: Request, reply: str) -> str:
        if self._request == Request.DISENGAGE and request != Request.DISENGAGE:
            raise DemoforgeError("disengaging: ask again")
        refusal = self._controller.refusal(request, time.monotonic() - self._ticked_s)
        # The tick that gets a request re-seeds on this refusal.
        if not refusal or refusal.startswith(CHAINS_DISAGREE):
            self._request = request
        if refusal:
            raise DemoforgeError(refusal)
        return reply

    def _tick(self) -> None:
        self._ticked_s = now_s = time.monotonic()
        config = self._tuning.value
        inputs = Inputs(
            stamp_ns=self.now_ns(),
            pos_scale=config.pos_scale,
            leader=self._leader.take(),
            follower=self._follower.take(),
            leader_age_s=self._leader.age_s(now_s),
            follower_age_s=self._follower.age_s(now_s),
            request=self._request,
            deadman_held=now_s - self._deadman_s <= config.stale_s,
        )
        self._request = Request.NONE
        outputs = self._controller.step(inputs)
        if outputs.command and outputs.target is not None:
            self._command.publish(encode.joints(outputs.command, self._joints, self._frame))
            target = VectorSample(inputs.stamp_ns, flatten(outputs.target))
            self._target.publish(encode.pose(target, self._frame))
        # A JointState has a position for each name, and with no leader nothing is filtered.
        filtered = self._joints if outputs.report.filtered.size else ()
        self._state.publish(encode.control(outputs.report, filtered, self._frame))
        if now_s - self._snapshot_s >= _SNAPSHOT_EVERY_S:
            self._snapshot_s = now_s
            self._snapshots.append(self._controller.snapshot())
        was_engaged, self._mode = self._mode.engaged, outputs.report.mode
        if was_engaged != self._mode.engaged:
            self.report()


def main() -> None:
    run(EefDeltaControllerNode)
