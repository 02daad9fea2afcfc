"""Runs a profile: a controller for each arm and for the base, tuned by this node's parameters."""

import importlib
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

from demoforge_control.controller.config import ControllerConfig, load_controller_config
from demoforge_control.follower.config import CLEARANCE_M
from demoforge_control.follower.rig_followers import FollowerRigConfig
from demoforge_control.loop import ControlLoop
from demoforge_control.nodes.arm_port import ArmPort
from demoforge_control.nodes.lingering_watch import LingeringWatch
from demoforge_control.retargeting.binding import ProfileBinding
from demoforge_control.retargeting.retargeter import InputRetargeter
from demoforge_control.retargeting.scene_names import SceneNames
from demoforge_control.safety.clearance import ArmClearance
from demoforge_core.config.installed_files import expand_home
from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import flatten, unflatten
from demoforge_core.profile import Profile, save_profile
from demoforge_core.profile.description import LIVE_KEYS
from demoforge_core.streams.documents import ProfileDocument
from demoforge_core.streams.samples import VectorSample
from demoforge_core.streams.tracked_input import SIDES, InputSample, Side
from demoforge_ros import topics
from demoforge_ros.messages import decode, encode
from demoforge_ros.node.base import Health, RigNode
from demoforge_ros.node.parameters import Parameters
from demoforge_ros.node.spin import run

_ORIGIN_S = 1 / 30


class TeleopControllerConfig(FollowerRigConfig):
    config: str = ""
    """A built-in controller config or a path, for every arm's limits. If empty, its
    follower's, or the profile's."""
    with_leader: bool = True
    """Whether to expect an operator's input. A policy can run without one."""
    deadman: bool = False
    """Whether every arm needs its deadman held, even if its controller config does not say so."""
    save_as: str = ""
    """Where save_profile writes. If empty, the profile's own file, or ./NAME.yaml if built in."""


class TeleopController(RigNode):
    def __init__(self) -> None:
        super().__init__("teleop_controller")
        self._setup = Parameters(self, TeleopControllerConfig(), ("save_as",))
        setup = self._setup.value
        if not setup.profile:
            raise DemoforgeError(
                "name a profile. `demoforge profile list` shows the built-in ones."
            )
        self._profile = Parameters(self, setup.load_profile(), LIVE_KEYS, self._tune)
        self._names = names = SceneNames(setup.load_brief())
        self._followers = setup.load_followers()
        # Tuning happens between two ticks, and must not wait for the disk.
        self._load_limits = cache(partial(_load_limits, setup.deadman))
        binding = self._bind(self._profile.value)
        for warning in binding.warnings:
            self.get_logger().warning(warning)
        if not all(chain.floating for chain in names.chains.values()):
            # Now, as loading it on a change of solver would stop every arm for most of a second.
            importlib.import_module("demoforge_robot.ik.solvers.qp")
        self._retargeter = InputRetargeter(binding)
        self._loop = ControlLoop(names.chains, binding.configs, retargeter=self._retargeter)
        self._ports = {
            name: ArmPort(self, name, control, setup.with_leader)
            for name, control in self._loop.arms.items()
        }
        self._guard_real_arms()
        readers = (topics.INPUT_POSE, decode.tracked_pose), (topics.INPUT_JOY, decode.controls)
        self._collectors = [
            self.on_demand(topic.of(side), partial(self._on_input, side, read))
            for side in SIDES
            for topic, read in readers
        ]
        self._samples: list[tuple[Side, InputSample]] = []
        inputs = [topic.of(side) for side in SIDES for topic, _ in readers]
        self._input_watch = LingeringWatch(self, inputs)
        self._states: Any = None
        self._watch_objects(binding)
        self.serve_bool(topics.SAVE_PROFILE, self._save)
        self._running = self.publisher(topics.PROFILE)
        self._announce(binding.profile)
        self._origins, self._origin = self.publisher(topics.INPUT_ORIGIN), b""
        self.every(_ORIGIN_S, self._publish_origin)
        self.every(self._loop.period_s, self._tick)

    def health(self) -> Health:
        health = Health.of_all({name: port.health() for name, port in self._ports.items()})
        carrying = self._retargeter.carrying
        message = f"{health.message} (carrying)" if carrying else health.message
        return Health(message, health.level, {"carrying": carrying})

    def _bind(self, profile: Profile) -> ProfileBinding:
        controller = self._setup.value.config
        real_limits = {arm: follower.limits for arm, follower in self._followers.items()}
        binding = ProfileBinding(profile, self._names, controller, self._load_limits, real_limits)
        binding.refuse_errors(self._setup.value.profile)
        return binding

    def _guard_real_arms(self) -> None:
        """Keep real arms apart. Nodes that were started by hand learn of them from the bridge."""
        if self._loop.is_guarded or len(self._ports) < 2:
            return
        if self._followers or any(port.is_real for port in self._ports.values()):
            margins_m = (follower.clearance_m for follower in self._followers.values())
            margin_m = max(margins_m, default=CLEARANCE_M)
            self._loop.guard_arms(ArmClearance(self._names.robot, margin_m))

    def _tune(self, profile: Profile) -> None:
        binding = self._bind(profile)
        self._loop.rebind(binding)
        self._watch_objects(binding)
        for port in self._ports.values():
            port.publish_tuning()
        self._announce(profile)

    def _announce(self, profile: Profile) -> None:
        document = ProfileDocument(profile=profile.model_dump(mode="json"))
        self._running.publish(encode.document(document))

    def _publish_origin(self) -> None:
        origin = self._retargeter.space.pose(self._profile.value.session)
        if origin.tobytes() != self._origin:
            self._origin, sample = origin.tobytes(), VectorSample(self.now_ns(), flatten(origin))
            self._origins.publish(encode.pose(sample, self.frame(topics.WORLD_FRAME)))

    def _watch_objects(self, binding: ProfileBinding) -> None:
        if binding.anchor in self._names.objects and not self._states:
            self._states = self.subscribe(topics.SIM_STATE.newest(), self._on_state)

    def _on_state(self, message: Any) -> None:
        poses = map(unflatten, decode.sim_state(message).object_poses.reshape(-1, 7))
        self._retargeter.objects = dict(zip(self._names.objects, poses, strict=False))

    def _on_input(self, side: Side, read: Callable[[Any], InputSample], message: Any) -> None:
        sample = read(message)
        if not sample.stamp_ns:
            raise DemoforgeError("it has no stamp")
        self._samples.append((side, sample))

    def _tick(self) -> None:
        self._guard_real_arms()
        for collect in self._collectors:
            collect()
        samples, self._samples = self._samples, []
        now_s = time.monotonic()
        rival = self._input_watch.fault(now_s)
        if not rival:
            for side, sample in samples:
                self._retargeter.on_input(side, sample, now_s)
        ports = self._ports
        for name, tick in self._loop.tick(self.now_ns(), lambda name: ports[name].collect(rival)):
            ports[name].publish(tick)

    def _save(self, overwrite: bool) -> str:
        setup = self._setup.value
        own = setup.profile if Path(setup.profile).suffix else f"{setup.profile}.yaml"
        path = expand_home(setup.save_as or own).absolute()
        save_profile(self._profile.value, path, overwrite)
        return f"saved {path}"


def _load_limits(deadman: bool, name: str) -> ControllerConfig:
    limits = load_controller_config(name)
    return limits.model_copy(update={"deadman": deadman or limits.deadman})


def main() -> None:
    run(TeleopController)
