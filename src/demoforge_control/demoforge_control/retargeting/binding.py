"""A profile, resolved against a scene: what drives each arm, and what is wrong."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from transforms3d.euler import euler2mat

from demoforge_control.controller.config import (
    ControllerConfig,
    ControlMode,
    load_controller_config,
)
from demoforge_control.modes import LED
from demoforge_control.retargeting.grasp import Grasp
from demoforge_control.retargeting.scene_names import ARM, BASE, FLOATING, SceneNames
from demoforge_core.config.base import parse
from demoforge_core.errors import ConfigError, DemoforgeError, lookup
from demoforge_core.geometry.poses import Pose, make_pose
from demoforge_core.profile import Profile
from demoforge_core.profile.description import ORIGIN, GraspSide
from demoforge_core.profile.tuning import FloatingTuning, IkTuning
from demoforge_core.profile.unused_keys import is_changed, unused_keys
from demoforge_core.streams.tracked_input import Side

# Isaac Sim's steps are for one update of its window.
_STEPS_A_SECOND = 60
# A base is slow and heavy, so it needs fewer ticks than an arm.
_BASE_SLOWER = 4


@dataclass
class Role:
    mode: ControlMode = "off"
    side: Side | None = None
    offset: Pose = field(default_factory=lambda: np.eye(4))
    """The tool's pose in the hand's frame."""
    grasp: Grasp | None = None
    grasp_side: Side | None = None
    tuning: dict[str, object] = field(default_factory=dict)


class ProfileBinding:
    """Each arm's role and controller config under a profile, with any errors and warnings.

    What is switched off is checked too, but its mistakes are only warnings. An arm's limits
    come from `controller`, or else from its entry in `real_limits`, or else from the profile.
    """

    def __init__(
        self,
        profile: Profile,
        names: SceneNames,
        controller: str = "",
        load_limits: Callable[[str], ControllerConfig] = load_controller_config,
        real_limits: Mapping[str, str] | None = None,
    ) -> None:
        self.profile, self.names = profile, names
        self.errors: list[str] = []
        self.warnings: list[str] = []
        self.roles = {name: Role() for name in names.robot.arms}
        self.configs: dict[str, ControllerConfig] = {}
        self.anchor = ""
        """The arm or object that the tracking space is anchored to."""
        self.walker = ""
        """What locomotion moves: a mobile base, ORIGIN or nothing."""
        self.speeds = np.zeros(4)
        """Of that, at full input."""
        self._bind_hands()
        self._bind_locomotion()
        self._bind_anchor()
        for side, grasp in profile.grasp.by_side().items():
            with self._checking(f"grasp.{side}", grasp.enabled):
                if grasp.prim_path:
                    self._bind_grasp(side, grasp)
        with self._checking("session.controller"):
            self._configure(controller, real_limits or {}, load_limits)
        self.warnings += (f"{key} is enabled, but has no path." for key in _unnamed(profile))
        self.warnings += unused_keys(profile)
        idle = [name for name, role in self.roles.items() if role.mode == "off"]
        if idle and not self.errors:
            self.warnings.append(f"nothing drives {', '.join(idle)}.")

    def refuse_errors(self, source: str) -> None:
        if self.errors:
            raise ConfigError("\n".join(f"{source}, {error}" for error in self.errors))

    @contextmanager
    def _checking(self, key: str, enabled: bool = True) -> Iterator[None]:
        try:
            yield
        except DemoforgeError as error:
            (self.errors if enabled else self.warnings).append(f"{key}: {error}")

    def _bind_hands(self) -> None:
        profile, names = self.profile, self.names
        for side, free in profile.floating.by_side().items():
            with self._checking(f"floating.{side}", free.enabled):
                if path := (given := free.settings).prim_path:
                    turn = given.target_rot_x_deg, given.target_rot_y_deg, given.target_rot_z_deg
                    role = Role("floating", side, _turned(turn))
                    role.tuning["floating"] = {k: getattr(given, k) for k in _FLOATING_KEYS}
                    self._assign(names.arm(path, FLOATING), role, free.enabled)
        for side, ik in profile.ik.by_side().items():
            with self._checking(f"ik.{side}", ik.enabled):
                if path := (asked := ik.settings).robot_path:
                    arm = names.arm(path, ARM)
                    turn = asked.ee_rot_x_deg, asked.ee_rot_y_deg, asked.ee_rot_z_deg
                    role = Role("ik", side, _turned(turn) @ names.tool_from(arm, asked.ee_link))
                    role.tuning["ik"] = {key: getattr(asked, key) for key in IkTuning.model_fields}
                    self._assign(arm, role, ik.enabled)
        for side, gello in profile.gello.by_side().items():
            with self._checking(f"gello.{side}", gello.enabled):
                if path := gello.settings.robot_path:
                    role = Role(gello.settings.mode, side)
                    role.tuning["pos_scale"] = gello.settings.pos_scale
                    self._assign(names.arm(path, ARM), role, gello.enabled)

    def _assign(self, arm: str, role: Role, enabled: bool) -> None:
        if not enabled:
            return
        for name, other in self.roles.items():
            if other.side and (name == arm or other.side == role.side):
                raise ConfigError(f"the {other.side} hand already drives {name}, by {other.mode}.")
        self.roles[arm] = role

    def _bind_grasp(self, side: Side, settings: GraspSide) -> None:
        arm = self.names.arm(settings.prim_path, ARM, FLOATING)
        gripper, role = self.names.robot.arms[arm].gripper, self.roles[arm]
        assert gripper
        grasp = Grasp(settings, gripper, self.names.model, arm)
        self.warnings += [f"grasp.{side}: {warning}" for warning in grasp.warnings()]
        if not settings.enabled:
            return
        if role.grasp or role.mode in LED:
            holder = f"the {role.grasp_side} hand" if role.grasp else "a GELLO"
            raise ConfigError(f"{holder} already drives the gripper of {arm}.")
        role.grasp, role.grasp_side = grasp, side
        role.mode = "grasp" if role.mode == "off" else role.mode

    def _bind_locomotion(self) -> None:
        enabled, settings = self.profile.locomotion.enabled, self.profile.locomotion.settings
        with self._checking("locomotion", enabled):
            if not (path := settings.prim_path):
                return
            walker = ORIGIN if path == ORIGIN else self._base(path)
            teleports = walker == ORIGIN or self.names.robot.arms[walker].teleport
            if teleports and settings.drive_mode == "velocity":
                self.warnings.append(f"locomotion: {path} has no dynamics, so it is teleported.")
            if not teleports and settings.drive_mode == "teleport":
                self.warnings.append(f"locomotion: {path} has dynamics, so it moves by velocity.")
            unused, used = ("speed", "step") if teleports else ("step", "speed")
            self.warnings += (
                f"locomotion: {kind}_{unused} has no effect on {path}. Set {kind}_{used}."
                for kind in ("linear", "angular")
                if is_changed(settings, f"{kind}_{unused}")
            )
            linear, angular = settings.linear_speed, settings.angular_speed
            if teleports:
                linear = settings.linear_step * _STEPS_A_SECOND
                angular = settings.angular_step * _STEPS_A_SECOND
            if enabled:
                self.walker, self.speeds = walker, np.array([linear, linear, linear, angular])
                if walker != ORIGIN:
                    self.roles[walker] = Role("locomotion")

    def _base(self, path: str) -> str:
        try:
            return self.names.arm(path, BASE)
        except DemoforgeError as error:
            raise ConfigError(f"{error} For the tracking space, give {ORIGIN}") from None

    def _bind_anchor(self) -> None:
        session, names = self.profile.session, self.names
        path = session.tracking_space_path
        with self._checking("session.tracking_space_path", session.tracking_space_enabled):
            if path and not path.startswith("/Teleop/Markers/"):
                lookup("anchor", path, dict.fromkeys([*names.robot.arms, *names.objects]))
                self.anchor = path if session.tracking_space_enabled else ""

    def _configure(
        self,
        controller: str,
        real_limits: Mapping[str, str],
        load_limits: Callable[[str], ControllerConfig],
    ) -> None:
        for name, role in self.roles.items():
            usual = "eef_delta" if role.mode in LED else "tracked"
            usual = real_limits.get(name) or self.profile.session.controller or usual
            limits = load_limits(controller or usual).for_arm(self.names.chains[name])
            changes = {"mode": role.mode, "clutch": self.profile.session.clutch, **role.tuning}
            changes["home"] = limits.home or self.names.robot.arms[name].home
            if not self.names.robot.arms[name].gripper:
                slower = limits.rate_hz / _BASE_SLOWER
                step_rad = limits.max_step_rad * _BASE_SLOWER
                changes |= {"keep_out": (), "rate_hz": slower, "max_step_rad": step_rad}
            self.configs[name] = parse(ControllerConfig, dict(limits) | changes, name)


_FLOATING_KEYS = tuple(FloatingTuning.model_fields)


def _unnamed(profile: Profile) -> Iterator[str]:
    switches: dict[str, Any] = {"locomotion": profile.locomotion}
    for section in ("floating", "ik", "gello", "grasp"):
        switches |= {f"{section}.{side}": each for side, each in getattr(profile, section)}
    for key, switch in switches.items():
        values = dict(getattr(switch, "settings", switch))
        if switch.enabled and not (values.get("prim_path") or values.get("robot_path")):
            yield key


def _turned(degrees: tuple[float, float, float]) -> Pose:
    return make_pose((0, 0, 0), euler2mat(*np.radians(degrees), "rxyz"))
