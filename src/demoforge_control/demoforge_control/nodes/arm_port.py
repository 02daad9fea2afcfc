"""The topics and services of one arm's controller. A node has one port for each arm."""

import math
import time
from collections import deque
from functools import partial
from typing import Any

from demoforge_control.controller.arm_control import ArmControl, ArmTick
from demoforge_control.controller.inbox import Inbox
from demoforge_control.controller.tick import NO_POLICY
from demoforge_control.modes import LED
from demoforge_control.nodes.lingering_watch import LingeringWatch
from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import flatten
from demoforge_core.streams.documents import (
    ControllerDocument,
    ReadinessDocument,
    StatusDocument,
    TakeEvent,
)
from demoforge_core.streams.refusal import Refusal, RefusalCode, refusal_text
from demoforge_core.streams.samples import Mode, Request, VectorSample
from demoforge_ros import topics
from demoforge_ros.messages import decode, encode
from demoforge_ros.node.base import Health, RigNode
from demoforge_ros.node.raw_publisher import RawPublisher

# News of a take's start comes after the start, so some earlier states are kept.
_SNAPSHOTS_KEPT = 8

_SERVICES = {
    topics.ENGAGE: (Request.ENGAGE, "engaged"),
    topics.DISENGAGE: (Request.DISENGAGE, "disengaged"),
    topics.RECLUTCH: (Request.RECLUTCH, "anchored again"),
    topics.HOME: (Request.HOME, "going home; any key stops it"),
    topics.RUN_POLICY: (Request.POLICY, "the policy is driving"),
}
_UNHEARD = Refusal(RefusalCode.NOT_READY, "waiting for the arm's bridge to say whether it is ready")
_TRACKED_INPUT = "the tracked input", topics.INPUT_POSE.of("<side>")
_DOING = {
    Mode.ENGAGING: "approaching the leader's pose",
    Mode.ENGAGED: "engaged",
    Mode.REJECTED: "engaged",
    Mode.HOMING: "going home",
    Mode.POLICY: "the policy is driving",
}


class ArmPort:
    """Feeds an `ArmControl` from ROS, and publishes what each of its ticks gives."""

    def __init__(self, node: RigNode, arm: str, control: ArmControl, with_leader: bool) -> None:
        self._node, self._arm, self._with_leader = node, arm, with_leader
        self._control, self._controller = control, control.controller
        self._joints, self._fingers = control.chain.joints, tuple(control.chain.fingers)
        self._config = config = control.controller.config
        """As of the last snapshot."""
        frame = node.frame(topics.BASE_FRAME, arm)
        self.is_real = False
        """Whether a bridge has spoken for this arm."""
        self._snapshot_s = -math.inf
        self._announced: tuple[Mode, Refusal | None] | None = None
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
                (topics.LEADER, control.leader),
                (topics.JOINT_STATES, control.follower),
                (topics.POLICY_ACTION, control.actions),
            )
        ]
        self._bridge, self._runner = self._subscribe_to_bridge(), self._subscribe_to_runner()
        follower = topics.JOINT_STATES.of(arm), topics.FOLLOWER_READINESS.of(arm)
        self._follower_watch = LingeringWatch(node, follower)
        self._leader_watch = LingeringWatch(node, [topics.LEADER.of(arm)])
        others = [topics.COMMAND.of(arm), topics.POLICY_ACTION.of(arm), topics.POLICY_READINESS]
        if config.deadman:
            others.append(topics.DEADMAN.of(arm))
        self._other_watch = LingeringWatch(node, others)
        node.subscribe(topics.DEADMAN.of(arm), lambda message: control.on_deadman(message.data))
        node.subscribe_document(topics.TAKE_EVENTS, TakeEvent, self._on_take_event)
        for service, (request, reply) in _SERVICES.items():
            node.serve(service.format(arm), partial(self._ask, request, reply))

    def collect(self, input_rival: Refusal | None = None) -> None:
        """Take the newest samples, just before a tick.

        Args:
            input_rival: Names a second publisher of the tracked input, if there is one.
        """
        for collect in self._collectors:
            collect()
        self._watch_for_rivals(time.monotonic(), input_rival)

    def publish(self, tick: ArmTick) -> None:
        inputs, outputs = tick
        stamp_ns = inputs.stamp_ns
        if inputs.goal:
            self._goal.joints(
                inputs.goal.stamp_ns, *encode.goal_columns(inputs.goal, self._fingers)
            )
        if outputs.command and outputs.target is not None:
            command = encode.joint_columns(outputs.command, self._joints, self._fingers)
            self._command.joints(stamp_ns, *command)
            # A take holds it at half this rate, and each message costs as much as a step of IK.
            if self._controller.config.mode in LED or outputs.report.tick % 2:
                self._target.vector(VectorSample(stamp_ns, flatten(outputs.target)))
        self._state.joints(stamp_ns, *encode.control_columns(outputs.report, self._joints))
        now_s = time.monotonic()
        if now_s - self._snapshot_s >= topics.SNAPSHOT_PERIOD_S:
            self._snapshot_s = now_s
            self._snapshots.append(self._controller.snapshot())
        self._announce()

    def publish_tuning(self) -> None:
        """Publish a snapshot if the controller has been tuned, so that a replay can do the same."""
        if self._controller.config != self._config:
            self._config = self._controller.config
            self._snapshots.append(self._controller.snapshot())
            self._snapshot.publish(encode.document(self._snapshots[-1]))

    def health(self) -> Health:
        """Report a peer that is absent or not ready as a warning. Its errors are its own to log."""
        control, config = self._control, self._controller.config
        note = self._controller.note or self._controller.status
        if control.second_publisher:
            return Health.error(str(control.second_publisher))
        if fault := control.follower_fault or control.other_arm_fault:
            return Health.warning(str(fault))
        if doing := _DOING.get(control.mode):
            return Health.warning(f"{doing}; {note}") if note else Health(doing)
        if config.mode == "off":
            return Health("holding, with no controller")
        leader = ("the leader", topics.LEADER) if config.mode in LED else _TRACKED_INPUT
        arm_age_s = control.follower.age_s(time.monotonic())
        for age_s, peer, topic in (
            (arm_age_s, "sim_bridge or the arm's driver", topics.JOINT_STATES),
            (control.operator_age_s if self._with_leader else 0.0, *leader),
        ):
            if age_s > config.stale_s:
                waiting = Health.waiting(peer, topic.of(self._arm).name)
                return Health.warning(f"{waiting.message}; {note}") if note else waiting
        return Health.warning(f"holding; {note}") if note else Health("holding")

    def _receive(self, inbox: Inbox, message: Any) -> None:
        inbox.put(decode.joints(message, self._joints, self._fingers))

    def _subscribe_to_bridge(self) -> Any:
        topic = topics.FOLLOWER_READINESS.of(self._arm)
        return self._node.subscribe_document(topic, ReadinessDocument, self._on_follower_readiness)

    def _subscribe_to_runner(self) -> Any:
        topic = topics.POLICY_READINESS
        return self._node.subscribe_document(topic, ReadinessDocument, self._on_policy_readiness)

    def _watch_for_rivals(self, now_s: float, input_rival: Refusal | None) -> None:
        """Look for second publishers. Once they are gone, forget whatever they said."""
        control, operator = self._control, input_rival
        if self._controller.config.mode in LED:
            operator = self._leader_watch.fault(now_s)
        follower, other = self._follower_watch.fault(now_s), self._other_watch.fault(now_s)
        fault = follower or operator or other
        # A new subscription is sent the latched message of the publisher that remains.
        if control.follower_contested and not follower:
            self._node.destroy_subscription(self._bridge)
            self._bridge = self._subscribe_to_bridge()
            readiness = topics.FOLLOWER_READINESS.of(self._arm).name
            has_bridge = self._node.count_publishers(self._node.resolve_topic_name(readiness))
            control.follower_fault = _UNHEARD if has_bridge else None
        if control.second_publisher and not fault:
            self._node.destroy_subscription(self._runner)
            self._runner, control.policy_fault = self._subscribe_to_runner(), NO_POLICY
        control.second_publisher, control.follower_contested = fault, bool(follower)

    def _on_follower_readiness(self, readiness: ReadinessDocument) -> None:
        self._control.follower_fault, self.is_real = readiness.refusal, True

    def _on_policy_readiness(self, readiness: ReadinessDocument) -> None:
        self._control.policy_fault = readiness.refusal

    def _on_take_event(self, event: TakeEvent) -> None:
        earlier = [snapshot for snapshot in self._snapshots if snapshot.stamp_ns < event.stamp_ns]
        if event.event == "start" and earlier:
            self._snapshot.publish(encode.document(earlier[-1]))

    def _ask(self, request: Request, reply: str) -> str:
        # What a runner last said outlives it.
        if request == Request.POLICY and not self._runner.get_publisher_count():
            raise DemoforgeError(str(NO_POLICY))
        if refusal := self._control.ask(request):
            raise DemoforgeError(str(refusal))
        return reply

    def _announce(self) -> None:
        """Publish the status if it has changed. A rejected step does not count as one."""
        control = self._control
        mode = Mode.ENGAGED if control.mode == Mode.REJECTED else control.mode
        stopped_by = control.second_publisher or control.follower_fault or control.other_arm_fault
        stopped_by = stopped_by or self._controller.note
        note = self._controller.status if mode in _DOING else stopped_by
        if (mode, note) != self._announced:
            self._announced = mode, note
            status = StatusDocument(mode=mode, note=refusal_text(note))
            self._status.publish(encode.document(status))
            self._node.report()
