"""One arm's controller, with its topics and services. A node has one for each arm it drives."""

import math
import time
from collections import deque
from functools import partial
from typing import Any

from demoforge_control.controller.config import ControllerConfig
from demoforge_control.controller.core import HEEDED_REFUSALS, Controller
from demoforge_control.controller.inbox import Inbox
from demoforge_control.controller.tick import NO_POLICY, TickInputs
from demoforge_control.modes import LED
from demoforge_control.nodes.lingering_watch import LingeringWatch
from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Pose, flatten
from demoforge_core.streams.documents import (
    ControllerDocument,
    ReadinessDocument,
    StatusDocument,
    TakeEvent,
)
from demoforge_core.streams.samples import GoalSample, Mode, Request, VectorSample
from demoforge_robot.kinematics.chain import Chain
from demoforge_ros import topics
from demoforge_ros.messages import decode, encode
from demoforge_ros.node.base import Health, RigNode
from demoforge_ros.node.raw_publisher import RawPublisher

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
_UNHEARD = "waiting for the arm's bridge to say whether it is ready"
_TRACKED_INPUT = "the tracked input", topics.INPUT_POSE.of("<side>")
_DOING = {
    Mode.ENGAGING: "approaching the leader's pose",
    Mode.ENGAGED: "engaged",
    Mode.REJECTED: "engaged",
    Mode.HOMING: "going home",
    Mode.POLICY: "the policy is driving",
}


class ArmPort:
    def __init__(
        self, node: RigNode, arm: str, chain: Chain, config: ControllerConfig, with_leader: bool
    ) -> None:
        self._with_leader = with_leader
        self._node, self._arm, self._controller = node, arm, Controller(chain, config)
        self._joints, self._fingers = chain.joints, tuple(chain.fingers)
        frame = node.frame(topics.BASE_FRAME, arm)
        self._operator_age_s = math.inf
        self._leader, self._follower, self._actions = Inbox(), Inbox(), Inbox()
        self._follower_fault, self._policy_fault = "", NO_POLICY
        self._deadman_s = self._ticked_s = self._snapshot_s = -math.inf
        self._clock_ns = self._stamp_ns = 0
        self._request = Request.NONE
        self._mode = Mode.DISENGAGED
        self._announced: tuple[Mode, str] | None = None
        self._snapshots: deque[ControllerDocument] = deque(maxlen=_SNAPSHOTS_KEPT)

        self._command = RawPublisher(node.publisher(topics.COMMAND.of(arm)), frame)
        self._goal = RawPublisher(node.publisher(topics.GOAL.of(arm)), frame)
        self._target = RawPublisher(node.publisher(topics.TARGET_POSE.of(arm)), frame)
        self._state = RawPublisher(node.publisher(topics.CONTROL_STATE.of(arm)), frame)
        self._snapshot = node.publisher(topics.CONTROL_SNAPSHOT.of(arm))
        self._status = node.publisher(topics.CONTROL_STATUS.of(arm))
        self._collectors = [
            node.on_demand(topic.of(arm).newest(), partial(self._receive, inbox))
            for topic, inbox in (
                (topics.LEADER, self._leader),
                (topics.JOINT_STATES, self._follower),
                (topics.POLICY_ACTION, self._actions),
            )
        ]
        self._bridge, self._runner = self._subscribe_to_bridge(), self._subscribe_to_runner()
        self._second_publisher, self._contested = "", False
        follower = topics.JOINT_STATES.of(arm), topics.FOLLOWER_READINESS.of(arm)
        self._follower_watch = LingeringWatch(node, follower)
        self._leader_watch = LingeringWatch(node, [topics.LEADER.of(arm)])
        others = [topics.COMMAND.of(arm), topics.POLICY_ACTION.of(arm), topics.POLICY_READINESS]
        if config.deadman:
            others.append(topics.DEADMAN.of(arm))
        self._other_watch = LingeringWatch(node, others)
        node.subscribe(topics.DEADMAN.of(arm), self._on_deadman)
        node.subscribe_document(topics.TAKE_EVENTS, TakeEvent, self._on_take_event)
        for service, (request, reply) in _SERVICES.items():
            node.serve(service.format(arm), partial(self._ask, request, reply))

    @property
    def tool(self) -> Pose | None:
        return self._controller.tool

    @property
    def seeds(self) -> int:
        return self._controller.seeds

    @property
    def engaged(self) -> bool:
        return self._controller.engaged

    def tune(self, config: ControllerConfig) -> None:
        """The snapshot lets a replay make the same change at the same tick."""
        if config != self._controller.config:
            self._controller.tune(config)
            self._snapshots.append(self._controller.snapshot())
            self._snapshot.publish(encode.document(self._snapshots[-1]))

    def health(self) -> Health:
        """Report a peer that is absent or not ready as a warning. Its errors are its own to log."""
        config, note = self._controller.config, self._controller.note or self._controller.status
        if self._second_publisher:
            return Health.error(self._second_publisher)
        if self._follower_fault:
            return Health.warning(self._follower_fault)
        if doing := _DOING.get(self._mode):
            return Health.warning(f"{doing}; {note}") if note else Health(doing)
        if config.mode == "off":
            return Health("holding, with no controller")
        leader = ("the leader", topics.LEADER) if config.mode in LED else _TRACKED_INPUT
        arm_age_s = self._follower.age_s(time.monotonic())
        for age_s, peer, topic in (
            (arm_age_s, "sim_bridge or the arm's driver", topics.JOINT_STATES),
            (self._operator_age_s if self._with_leader else 0.0, *leader),
        ):
            if age_s > config.stale_s:
                waiting = Health.waiting(peer, topic.of(self._arm).name)
                return Health.warning(f"{waiting.message}; {note}") if note else waiting
        return Health.warning(f"holding; {note}") if note else Health("holding")

    def _receive(self, inbox: Inbox, message: Any) -> None:
        inbox.put(decode.joints(message, self._joints, self._fingers), time.monotonic())

    def _subscribe_to_bridge(self) -> Any:
        topic = topics.FOLLOWER_READINESS.of(self._arm)
        return self._node.subscribe_document(topic, ReadinessDocument, self._on_follower_readiness)

    def _subscribe_to_runner(self) -> Any:
        topic = topics.POLICY_READINESS
        return self._node.subscribe_document(topic, ReadinessDocument, self._on_policy_readiness)

    def _watch_for_rivals(self, now_s: float, input_rival: str) -> None:
        """Look for second publishers. Once they are gone, forget whatever they said."""
        operator = input_rival
        if self._controller.config.mode in LED:
            operator = self._leader_watch.fault(now_s)
        follower, other = self._follower_watch.fault(now_s), self._other_watch.fault(now_s)
        fault = follower or operator or other
        # A new subscription is sent the latched message of the publisher that remains.
        if self._contested and not follower:
            self._node.destroy_subscription(self._bridge)
            self._bridge = self._subscribe_to_bridge()
            readiness = topics.FOLLOWER_READINESS.of(self._arm).name
            has_bridge = self._node.count_publishers(self._node.resolve_topic_name(readiness))
            self._follower_fault = _UNHEARD if has_bridge else ""
        if self._second_publisher and not fault:
            self._node.destroy_subscription(self._runner)
            self._runner, self._policy_fault = self._subscribe_to_runner(), NO_POLICY
        if fault:
            self._deadman_s = -math.inf
        self._second_publisher, self._contested = fault, bool(follower)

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
        if not refusal or refusal.startswith(HEEDED_REFUSALS):
            self._request = request
        # Whoever tries to take over wants the arm to stop, even if they cannot have it yet.
        elif request == Request.ENGAGE and self._mode in (Mode.POLICY, Mode.HOMING):
            self._request = Request.DISENGAGE
        if refusal:
            raise DemoforgeError(refusal)
        return reply

    def tick(
        self,
        clock_ns: int,
        goal: GoalSample | None = None,
        goal_age_s: float = math.inf,
        input_rival: str = "",
    ) -> None:
        """Step once. `input_rival` names a second publisher of the tracked input, if any."""
        # A simulator's clock may stand still for several ticks, and a stamp must name one tick.
        stamp_ns = self._stamp_ns + 1 if clock_ns and clock_ns == self._clock_ns else clock_ns
        self._clock_ns, self._stamp_ns = clock_ns, stamp_ns
        for collect in self._collectors:
            collect()
        self._ticked_s = now_s = time.monotonic()
        self._watch_for_rivals(now_s, input_rival)
        config = self._controller.config
        self._operator_age_s = self._leader.age_s(now_s) if config.mode in LED else goal_age_s
        if goal:
            self._goal.joints(goal.stamp_ns, *encode.goal_columns(goal, self._fingers))
        inputs = TickInputs(
            stamp_ns=stamp_ns,
            pos_scale=config.pos_scale,
            leader=self._leader.take(),
            follower=self._follower.take(),
            leader_age_s=self._operator_age_s,
            follower_age_s=self._follower.age_s(now_s),
            request=self._request,
            deadman_held=now_s - self._deadman_s <= config.stale_s,
            action=self._actions.take(),
            follower_fault=self._follower_fault,
            policy_fault=self._policy_fault,
            goal=goal,
            second_publisher=self._second_publisher,
            follower_contested=self._contested,
        )
        self._request = Request.NONE
        outputs = self._controller.step(inputs)
        if outputs.command and outputs.target is not None:
            command = encode.joint_columns(outputs.command, self._joints, self._fingers)
            self._command.joints(stamp_ns, *command)
            # A take holds it at half this rate, and each message costs as much as a step of IK.
            if config.mode in LED or outputs.report.tick % 2:
                self._target.vector(VectorSample(stamp_ns, flatten(outputs.target)))
        self._state.joints(stamp_ns, *encode.control_columns(outputs.report, self._joints))
        if now_s - self._snapshot_s >= _SNAPSHOT_EVERY_S:
            self._snapshot_s = now_s
            self._snapshots.append(self._controller.snapshot())
        self._mode = outputs.report.mode
        self._announce()

    def _announce(self) -> None:
        """A rejected step may come and go with each tick, so it is no news."""
        mode = Mode.ENGAGED if self._mode == Mode.REJECTED else self._mode
        stopped_by = self._second_publisher or self._controller.note
        status = mode, self._controller.status if mode in _DOING else stopped_by
        if status != self._announced:
            self._announced = status
            self._status.publish(encode.document(StatusDocument(mode=mode, note=status[1])))
            self._node.report()
