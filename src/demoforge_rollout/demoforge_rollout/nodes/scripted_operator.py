"""Stands in for a person: moves an emulated GELLO, and presses the keys."""

import math
import time
from collections.abc import Callable, Generator, Iterator
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from pydantic import Field, PositiveFloat
from rclpy.serialization import deserialize_message
from std_srvs.srv import SetBool, Trigger

from demoforge_core.config.rig import RigConfig
from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.documents import SceneDocument, ScriptDocument, TakeCheck, TakeEvent
from demoforge_core.streams.refusal import Refusal, RefusalCode
from demoforge_core.streams.samples import SimState
from demoforge_leader.arms.emulators import emulate_leader
from demoforge_leader.arms.robot_calibration import calibration_for
from demoforge_rollout.scripted.operator import ScriptedOperator
from demoforge_rollout.scripted.tally import Tally
from demoforge_ros import topics
from demoforge_ros.messages import decode, encode
from demoforge_ros.messages.qos import message_class
from demoforge_ros.node.base import Health, RigNode
from demoforge_ros.node.parameters import Parameters
from demoforge_ros.node.spin import run
from demoforge_ros.topics import Topic

# Well above the 30 Hz at which the leader is read, so that its samples see smooth motion.
_RATE_HZ = 100
_RETRY_S = 0.1
_REPLY_PATIENCE_S = 10.0
_SILENCE_S = 1.0
# It gives up once this many more takes have been ruined than have succeeded.
_SPARE_RUINED_TAKES = 5
_UNEXPLAINED = Refusal(RefusalCode.OTHER, "it gave no reason")

_PEERS = {
    topics.RESET: "sim_bridge",
    topics.ENGAGE: "the controller",
    topics.DISENGAGE: "the controller",
    topics.START: "recorder",
    topics.STOP: "recorder",
    topics.DISCARD: "recorder",
    topics.REJECT_PREVIOUS: "recorder",
}


class ScriptedOperatorConfig(RigConfig):
    config: str = ""
    """The emulated leader's calibration: a built-in one or a path. If empty, the arm's."""
    port: str = ""
    """Where to put a symlink to the emulated leader. If empty, the log names its port."""
    takes: int = Field(default=3, ge=1)
    """It exits after this many valid successes. Other attempts are discarded or rejected."""
    seed: int = Field(default=0, ge=0, lt=2**63)
    """Seeds its pace, aim and tremor."""
    imperfect: bool = False
    """Shake, overshoot, grasp askew, and now and then miss or drop, as `collect --imperfect`."""
    patience_s: PositiveFloat = 60.0
    """It gives up on a request that is refused for this long, or on a verdict that takes longer."""


class ScriptedOperatorNode(RigNode):
    """Demonstrates the task until enough takes are kept. A timer resumes its routine."""

    def __init__(self) -> None:
        super().__init__("scripted_operator")
        self._config = config = Parameters(self, ScriptedOperatorConfig()).value
        self._task = config.load_task()
        operator = ScriptedOperator(self._task, imperfect=config.imperfect)
        self._operator = operator
        arm = operator.arm
        calibration = calibration_for(config.config, self._task.robot, arm)
        self._gello = emulate_leader(calibration, operator.joints, config.port or None)
        self.get_logger().info(f"an emulated GELLO is on {self._gello.port}")
        self._tally = Tally()
        """Without the ruined takes, which say nothing of the script."""
        self._ruins = 0
        self._doing = Health.waiting("sim_bridge", topics.SIM_SCENE.name)
        # Raw, because most samples are replaced before they are looked at.
        self._newest: dict[Topic, bytes] = {}
        self._heard_s = dict.fromkeys((topics.SIM_STATE, topics.TCP_POSE.of(arm)), -math.inf)
        for topic in self._heard_s:
            self.subscribe(topic.newest(), partial(self._on_sample, topic), raw=True)
        self._scene: SceneDocument | None = None
        self.subscribe_document(topics.SIM_SCENE, SceneDocument, self._on_scene)
        self._endings: dict[str, str] = {}
        """`stop` or `discard`, by take."""
        self._ruined: dict[str, str] = {}
        """Why, by take."""
        self._checked: set[str] = set()
        self.subscribe_document(topics.TAKE_EVENTS, TakeEvent, self._on_take_event)
        self._checks = self.subscribe_document(topics.TAKE_CHECKS, TakeCheck, self._on_check)
        self._bridges = [
            self.resolve_topic_name(topics.FOLLOWER_READINESS.of(name).name)
            for name in self._task.robot.arms
        ]
        self._services_by_name = {
            name: self.create_client(SetBool if name == topics.STOP else Trigger, name.format(arm))
            for name in _PEERS
        }
        self._script = self.publisher(topics.SCRIPT)
        self._script.publish(encode.document(ScriptDocument(seed=config.seed)))
        self._routine = self._demonstrate()
        self.every(1 / _RATE_HZ, self._resume)

    def health(self) -> Health:
        silent = [t for t, at_s in self._heard_s.items() if time.monotonic() - at_s > _SILENCE_S]
        health = Health.waiting("sim_bridge", silent[0].name) if silent else self._doing
        return replace(health, values=asdict(self._tally) | {"ruined": self._ruins})

    def close(self, hurried: Callable[[], bool]) -> None:
        self._gello.close()

    def _on_sample(self, topic: Topic, message: bytes) -> None:
        self._newest[topic], self._heard_s[topic] = message, time.monotonic()

    def _on_scene(self, scene: SceneDocument) -> None:
        self._scene = scene

    def _on_take_event(self, event: TakeEvent) -> None:
        if event.damaged:
            self._ruined.setdefault(event.take, "; ".join(event.problems) or "messages were lost")
        if event.event == "discard":
            self._ruined.setdefault(event.take, "the recorder discarded it")
        if event.event in ("stop", "discard"):
            self._endings[event.take] = event.event

    def _on_check(self, check: TakeCheck) -> None:
        self._checked.add(check.take)
        if check.issues:
            self._ruined.setdefault(check.take, check.issues[0])

    def _resume(self) -> None:
        for topic in self._bridges:
            if self.count_publishers(topic):
                raise DemoforgeError(
                    f"a real arm's bridge publishes {topic}, and a script never drives a real arm. "
                    "Give the simulation its own namespace:= or ROS_DOMAIN_ID."
                )
        if not self._scene:
            return
        # States give the objects' poses without their names.
        theirs = sorted(self._scene.task["objects"])
        if theirs != sorted(self._task.objects):
            raise DemoforgeError(
                f"{self._task.name} has {', '.join(sorted(self._task.objects))}, but sim_bridge "
                f"simulates {', '.join(theirs)}. Give both nodes the same task."
            )
        next(self._routine, None)

    def _demonstrate(self) -> Iterator[None]:
        while len(self._newest) < len(self._heard_s):
            yield
        while self._tally.successes < self._config.takes:
            # A simulation that was running before this node may be as its last user left it.
            used = self._state().success or not self._operator.is_home(self._tcp())
            if self._tally.attempts or self._ruins or used:
                yield from self._call(topics.RESET)
            take, success = yield from self._attempt()
            yield from self._conclude(take, success)
        self.exit_status = 0

    def _conclude(self, take: str, success: bool) -> Iterator[None]:
        """End a take, and count it only once it is known to be sound."""
        keep = success and take not in self._ruined
        ruined = self._ruined.get(take, "")
        yield from self._call(topics.STOP if keep else topics.DISCARD)
        yield from self._call(topics.DISENGAGE)
        if keep:
            yield from self._await_verdict(take)
            ruined = self._ruined.get(take, "")
            if ruined and self._endings[take] == "stop":
                yield from self._call(topics.REJECT_PREVIOUS)
        if ruined:
            self._count_ruin(take, ruined)
        else:
            cause = "" if success else str(self._operator.performance.watch.fault or "")
            outcome = "succeeded" if success else "failed"
            self.get_logger().info(f"{take} {outcome} at {cause}" if cause else f"{take} {outcome}")
            self._tally = self._tally.after(success, cause)

    def _count_ruin(self, take: str, cause: str) -> None:
        self.get_logger().warning(f"{take} is ruined, and does not count: {cause}")
        self._ruins += 1
        if self._ruins >= _SPARE_RUINED_TAKES + self._tally.successes:
            raise DemoforgeError(
                f"{self._ruins} takes were ruined, and {self._tally.successes} of the "
                f"{self._config.takes} asked for are valid. The last: {cause}. "
                "If the machine is busy, stop its other work."
            )

    def _await_verdict(self, take: str) -> Iterator[None]:
        """Wait for a take's validation or, with no metadata_writer, for the recorder to end it."""
        self._doing = Health(f"waiting for the verdict on {take}")
        deadline = time.monotonic() + self._config.patience_s
        while True:
            judged = take in self._checked or take in self._ruined
            if take in self._endings and (judged or not self._checks.get_publisher_count()):
                return
            if time.monotonic() > deadline:
                raise DemoforgeError(
                    f"no verdict on {take} came in {self._config.patience_s:g} s. "
                    "See whether metadata_writer is building the recorder's dataset."
                )
            yield

    def _attempt(self) -> Generator[None, None, tuple[str, bool]]:
        """Start a take and do the task. Returns the take's name, and whether the task is done."""
        operator, attempt = self._operator, self._tally.attempts + self._ruins
        operator.begin(self._config.seed, attempt)
        self._gello.move(operator.joints, operator.trigger)
        # Long enough for the leader's return to be read, so that the gates see it.
        yield from _pause(0.3)
        yield from self._call(topics.ENGAGE)
        # Otherwise a take could start before the recorder had heard that it is scripted.
        self._doing = Health.waiting("recorder", topics.SCRIPT.name)
        while not self._script.get_subscription_count():
            yield
        # Each reset draws the task's variables anew, and its scene may come after its states.
        self._doing = Health.waiting("sim_bridge", topics.SIM_SCENE.name)
        while not self._scene or self._scene.resets != self._state().resets:
            yield
        operator.begin(self._config.seed, attempt, self._scene.variables)
        take = yield from self._call(topics.START)
        self._doing = Health(f"demonstrating {take}")
        while operator.act(state := self._state(), self._tcp()) and take not in self._ruined:
            self._gello.move(operator.joints, operator.trigger)
            yield
        return take, state.success

    def _call(self, service: str) -> Generator[None, None, str]:
        """Call a service until it agrees, as a person would press a key again, but not for ever."""
        client, peer = self._services_by_name[service], _PEERS[service]
        request = SetBool.Request(data=True) if service == topics.STOP else Trigger.Request()
        refused_since_s = math.inf
        while True:
            while not client.service_is_ready():
                self._doing = Health.waiting(peer, client.srv_name)
                yield from _pause(_RETRY_S)
            future, deadline = client.call_async(request), time.monotonic() + _REPLY_PATIENCE_S
            while not future.done() and time.monotonic() < deadline:
                yield
            if not future.done():
                raise DemoforgeError(f"{peer} did not answer {client.srv_name}.")
            reply = future.result()
            refusal = Refusal.from_text(reply.message) or _UNEXPLAINED
            if reply.success or refusal.code is RefusalCode.ALREADY_ENGAGED:
                return str(reply.message)
            refused_since_s = min(refused_since_s, time.monotonic())
            out_of_patience = time.monotonic() - refused_since_s > self._config.patience_s
            if out_of_patience or service in (topics.STOP, topics.DISCARD):
                raise DemoforgeError(f"{peer} refused {client.srv_name}: {refusal}")
            self._doing = Health.waiting(peer, refusal.code or refusal.explanation)
            yield from _pause(_RETRY_S)

    def _state(self) -> SimState:
        return decode.sim_state(self._message(topics.SIM_STATE))

    def _tcp(self) -> Array:
        return decode.pose(self._message(topics.TCP_POSE.of(self._operator.arm))).values

    def _message(self, topic: Topic) -> Any:
        return deserialize_message(self._newest[topic], message_class(topic))


def _pause(seconds: float) -> Iterator[None]:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        yield


def main() -> None:
    run(ScriptedOperatorNode)
