"""Runs the controller for one arm."""

import math
import time
from collections import deque
from functools import partial
from typing import Any

from demoforge_control.config import load_controller_config
from demoforge_control.controller import Controller
from demoforge_control.gates import CHAINS_DISAGREE
from demoforge_control.inbox import Inbox
from demoforge_control.tick import NO_POLICY, Inputs
from demoforge_core.config import Config
from demoforge_core.documents import (
    ControllerDocument,
    ReadinessDocument,
    StatusDocument,
    TakeEvent,
)
from demoforge_core.errors import DemoforgeError
from demoforge_core.poses import flatten
from demoforge_core.samples import Mode, Request, VectorSample
from demoforge_core.task import load_brief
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
    topics.HOME: (Request.HOME, "going home; any key stops it"),
    topics.RUN_POLICY: (Request.POLICY, "the policy is driving"),
}
_DOING = {
    Mode.ENGAGING: "approaching the leader's pose",
    Mode.ENGAGED: "engaged",
    Mode.REJECTED: "engaged",
    Mode.HOMING: "going home",
    Mode.POLICY: "the policy is driving",
}


class ControllerNodeConfig(Config):
    task: str = "carrot_in_pot"
    """A built-in task or a path. It gives the robot."""
    arm: str = ""
    """Which arm to drive. If empty, the robot's only one."""
    config: str = "eef_delta"
    """A built-in controller config or a path. It gives the defaults of the other parameters."""


class ControllerNode(RigNode):
    def __init__(self) -> None:
        super().__init__("eef_delta_controller")
        setup = Parameters(self, ControllerNodeConfig()).value
        self._tuning = Parameters(self, load_controller_config(setup.config), live=("pos_scale",))
        robot = load_brief(setup.task).robot
        self._arm = arm = robot.choose_arm(setup.arm)
        self._joints = robot.arms[arm].joints
        self._frame = topics.BASE_FRAME.format(arm)
        config = self._tuning.value
        config = config.model_copy(update={"home": config.home or robot.arms[arm].home})
        self._controller = Controller(measure_chain(robot.arms[arm]), config)

        self._leader, self._follower, self._actions = Inbox(), Inbox(), Inbox()
        self._follower_fault, self._policy_fault = "", NO_POLICY
        self._deadman_s = self._ticked_s = self._snapshot_s = -math.inf
        self._request = Request.NONE
        self._mode = Mode.DISENGAGED
        self._announced: tuple[Mode, str] | None = None
        self._snapshots: deque[ControllerDocument] = deque(maxlen=_SNAPSHOTS_KEPT)

        self._command = self.publisher(topics.COMMAND.of(arm))
        self._target = self.publisher(topics.TARGET_POSE.of(arm))
        self._state = self.publisher(topics.CONTROL_STATE.of(arm))
        self._snapshot = self.publisher(topics.CONTROL_SNAPSHOT.of(arm))
        self._status = self.publisher(topics.CONTROL_STATUS.of(arm))
        for topic, inbox in (
            (topics.LEADER, self._leader),
            (topics.JOINT_STATES, self._follower),
            (topics.POLICY_ACTION, self._actions),
        ):
            self.subscribe(topic.of(arm).newest(), partial(self._receive, inbox))
        readiness = topics.FOLLOWER_READINESS.of(arm)
        self.subscribe_document(readiness, ReadinessDocument, self._on_follower_readiness)
        self._runner = self.subscribe_document(
            topics.POLICY_READINESS, ReadinessDocument, self._on_policy_readiness
        )
        self.subscribe(topics.DEADMAN.of(arm), self._on_deadman)
        self.subscribe_document(topics.TAKE_EVENTS, TakeEvent, self._on_take_event)
        for service, (request, reply) in _SERVICES.items():
            self.serve(service.format(arm), partial(self._ask, request, reply))
        self.every(config.period_s, self._tick)

    def health(self) -> Health:
        now_s, stale_s, note = time.monotonic(), self._tuning.value.stale_s, self._controller.note
        if self._follower_fault:
            return Health.error(self._follower_fault)
        if doing := _DOING.get(self._mode):
            return Health.warning(f"{doing}; {note}") if note else Health(doing)
        for inbox, peer, topic in (
            (self._follower, "sim_bridge or the arm's driver", topics.JOINT_STATES),
            (self._leader, "the leader", topics.LEADER),
        ):
            if inbox.age_s(now_s) > stale_s:
                waiting = Health.waiting(peer, topic.of(self._arm).name)
                return Health.error(f"{waiting.message}; {note}") if note else waiting
        return Health.warning(f"holding; {note}") if note else Health("holding")

    def _receive(self, inbox: Inbox, message: Any) -> None:
        inbox.put(decode.joints(message, self._joints), time.monotonic())

    def _on_follower_readiness(self, readiness: ReadinessDocument) -> None:
        self._follower_fault = readiness.fault

    def _on_policy_readiness(self, readiness: ReadinessDocument) -> None:
        self._policy_fault = readiness.fault

    def _on_deadman(self, message: Any) -> None:
        self._deadman_s = time.monotonic() if message.data else -math.inf

    def _on_take_event(self, event: TakeEvent) -> None:
        earlier = [snapshot for snapshot in self._snapshots if snapshot.stamp_ns < event.stamp_ns]
        if event.event == "start" and earlier:
            self._snapshot.publish(encode.document(earlier[-1]))

    def _ask(self, request: Request, reply: str) -> str:
        if self._request == Request.DISENGAGE and request != Request.DISENGAGE:
            raise DemoforgeError("disengaging: ask again")
        # What a runner last said outlives it.
        if request == Request.POLICY and not self._runner.get_publisher_count():
            raise DemoforgeError(NO_POLICY)
        refusal = self._controller.refusal(request, time.monotonic() - self._ticked_s)
        # The tick that gets a request re-seeds on this refusal.
        if not refusal or refusal.startswith(CHAINS_DISAGREE):
            self._request = request
        # Whoever tries to take over wants the arm to stop, even if they cannot have it yet.
        elif request == Request.ENGAGE and self._mode in (Mode.POLICY, Mode.HOMING):
            self._request = Request.DISENGAGE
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
            action=self._actions.take(),
            follower_fault=self._follower_fault,
            policy_fault=self._policy_fault,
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
        self._mode = outputs.report.mode
        self._announce()

    def _announce(self) -> None:
        """A rejected step may come and go with each tick, so it is no news."""
        mode = Mode.ENGAGED if self._mode == Mode.REJECTED else self._mode
        status = mode, "" if mode in _DOING else self._controller.note
        if status != self._announced:
            self._announced = status
            self._status.publish(encode.document(StatusDocument(mode=mode, note=status[1])))
            self.report()


def main() -> None:
    run(ControllerNode)
