"""Gives the controller a policy's actions, while the operator lets it drive."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

from pydantic import PositiveFloat

from demoforge_core.config.installed_files import expand_home
from demoforge_core.config.real_cameras import load_cameras
from demoforge_core.config.rig import RigConfig
from demoforge_core.errors import DemoforgeError
from demoforge_core.robot.description import GRIPPER
from demoforge_core.streams.documents import (
    ReadinessDocument,
    SceneDocument,
    StatusDocument,
    TakeEvent,
)
from demoforge_core.streams.refusal import Refusal, RefusalCode, refusal_text
from demoforge_core.streams.samples import Mode
from demoforge_core.task.variables import fill_text
from demoforge_data.features.settings import ExportSettings
from demoforge_learn.env.interface import PolicyInterface
from demoforge_learn.env.snapshots import snapshot_at_home
from demoforge_learn.nodes.observation_subscriber import ObservationSubscriber
from demoforge_learn.policies import open_policy
from demoforge_learn.policies.async_policy import AsyncPolicy, LiveObservation
from demoforge_learn.policies.fault import PolicyFaultError
from demoforge_learn.policies.interface_choice import choose_interface
from demoforge_robot.ik.path import PathIk
from demoforge_robot.kinematics.chain import measure_chain
from demoforge_ros import topics
from demoforge_ros.messages import encode
from demoforge_ros.node.base import Health, RigNode
from demoforge_ros.node.parameters import Parameters
from demoforge_ros.node.recorder_watch import RecorderWatch
from demoforge_ros.node.spin import run

_LOOK_S = 0.5
_WARMING_UP = Refusal(RefusalCode.WARMING_UP, "the policy has not yet answered once")
_UNHEARD = Refusal(
    RefusalCode.WARMING_UP, "the recorder is not yet known to hear the policy's actions"
)


class PolicyRunnerConfig(RigConfig):
    policy: str = ""
    """A folder from `demoforge train` or `lerobot-train`, or module:callable."""
    instruction: str = ""
    """For a policy that takes one: a text, or the number of one of the task's."""
    real: bool = False
    """Whether the arm is a real one, so that no object's pose is known."""
    cameras: str = ""
    """A file that names real cameras' topics."""
    like: str = ""
    """The export that the policy learnt from, if it does not say so itself."""
    python: str = ""
    """The Python that has LeRobot, if not this one."""
    max_latency_s: PositiveFloat = 0.5
    """An answer that takes longer holds the arm."""
    max_age_s: PositiveFloat = 0.5
    """So does a camera or a stream that has been silent for longer."""


class PolicyRunner(RigNode):
    def __init__(self) -> None:
        super().__init__("policy_runner")
        self._config = config = Parameters(self, PolicyRunnerConfig()).value
        if not config.policy:
            raise DemoforgeError("name a checkpoint, as in policy:=policies/stack.")
        task = config.load_brief()
        self._robot = robot = task.robot
        scene = None if config.real else task.simulated
        real = load_cameras(config.cameras)
        cameras: dict[str, object] = {**(scene.cameras if scene else {}), **real}
        ik = {name: PathIk(measure_chain(arm)) for name, arm in robot.arms.items()}
        now = snapshot_at_home(robot, {name: each.kinematics for name, each in ik.items()}, scene)

        candidate = open_policy(config.policy, config.python or None)
        like = expand_home(config.like) if config.like else None
        candidate, interface = choose_interface(candidate, like)
        if isinstance(interface, ExportSettings):
            interface = PolicyInterface.as_exported(interface, now, cameras)
        elif scene:
            cameras |= interface.added_cameras
        candidate.check_shapes(interface)
        interface.check_against(now, cameras, "this rig")
        policy = candidate.load()
        if hasattr(policy, "instruction"):
            instructor = _Instructor(policy, task.instruction(config.instruction))
            self.subscribe_document(topics.TAKE_EVENTS, TakeEvent, instructor.on_event)
            if scene and scene.variables:
                self.subscribe_document(topics.SIM_SCENE, SceneDocument, instructor.on_scene)
        self._name = candidate.name
        self._policy = AsyncPolicy(policy, interface, ik, config.max_latency_s)
        self._observations = ObservationSubscriber(self, robot, interface, real, scene)
        self._warm_up: Future[Any] | None = None
        self._driven: set[str] = set()
        self._fault: Refusal | None = None
        self._last_fault: Refusal | None = None

        self._readiness = self.publisher(topics.POLICY_READINESS)
        self._actions = {arm: self.publisher(topics.POLICY_ACTION.of(arm)) for arm in robot.arms}
        self._recorder = RecorderWatch(self, self._actions.values())
        self._is_heard = self._was_ready = False
        for arm in robot.arms:
            status = topics.CONTROL_STATUS.of(arm)
            self.subscribe_document(status, StatusDocument, partial(self._on_status, arm))
        self._announce(_WARMING_UP)
        self.every(_LOOK_S, self._look)
        self.every(1 / interface.definition.rate_hz, self._tick)

    def health(self) -> Health:
        values: dict[str, object] = {
            "latency_s": round(self._policy.latency_s, 3),
            "listeners": min(each.get_subscription_count() for each in self._actions.values()),
        }
        # Until it has been ready once, a missing stream is a peer that is still starting.
        if self._fault and (self._fault.code is RefusalCode.WARMING_UP or not self._was_ready):
            return Health.warning(str(self._fault), **values)
        if self._fault:
            return Health.error(str(self._fault), **values)
        if self._driven:
            return Health("driving", values=values)
        if self._last_fault:
            return Health.warning(f"ready again after {self._last_fault}", **values)
        return Health("ready", values=values)

    def close(self, hurried: Callable[[], bool]) -> None:
        self._observations.close()

    def _look(self) -> None:
        self._observations.look()
        self._is_heard = self._recorder.misses_nothing()

    def _on_status(self, arm: str, status: StatusDocument) -> None:
        if status.mode != Mode.POLICY:
            self._driven.discard(arm)
        elif arm not in self._driven:
            self._driven.add(arm)
            self._last_fault = None
            self._policy.clear_actions()
            self._observations.begin()

    def _tick(self) -> None:
        # A fault stands until the controller has disengaged.
        if self._fault and self._driven:
            return
        try:
            moment = self._observations.moment(self._config.max_age_s)
            if self._driven:
                self._drive(moment)
            else:
                self._stand_by(moment)
        except PolicyFaultError as error:
            self._fail(error.refusal)
        except DemoforgeError as error:
            self._fail(Refusal(RefusalCode.OTHER, str(error)))

    def _fail(self, fault: Refusal) -> None:
        if self._driven:
            self._last_fault = fault
        self._announce(fault)

    def _stand_by(self, moment: LiveObservation) -> None:
        self._warm_up = self._warm_up or self._policy.warm_up(moment)
        # What it would have done does not matter. If it fails again when it drives, that is named.
        if not self._warm_up.done():
            self._announce(_WARMING_UP)
        elif not self._is_heard:
            self._announce(_UNHEARD)
        else:
            self._was_ready = True
            self._announce(None)

    def _drive(self, moment: LiveObservation) -> None:
        stamp_ns = self.now_ns()
        for arm, row in self._policy.tick(moment, time.monotonic()).items():
            described, frame = self._robot.arms[arm], self.frame(topics.BASE_FRAME, arm)
            names = (*described.joints, GRIPPER, *described.fingers)[: len(row)]
            self._actions[arm].publish(encode.named(stamp_ns, names, [row.tolist()], frame))

    def _announce(self, fault: Refusal | None) -> None:
        if fault != self._fault:
            self._fault = fault
            self._readiness.publish(
                encode.document(ReadinessDocument(name=self._name, fault=refusal_text(fault)))
            )
            self.report()


class _Instructor:
    """Gives a policy the latest take's instruction, with the latest reset's variables filled in."""

    def __init__(self, policy: Any, instruction: str) -> None:
        self._policy, self._text, self._variables = policy, instruction, dict[str, str]()
        self._tell()

    def on_event(self, event: TakeEvent) -> None:
        if event.event == "start":
            self._text = event.instruction
            self._tell()

    def on_scene(self, scene: SceneDocument) -> None:
        self._variables = scene.variables
        self._tell()

    def _tell(self) -> None:
        self._policy.instruction = fill_text(self._text, self._variables)


def main() -> None:
    run(PolicyRunner)
