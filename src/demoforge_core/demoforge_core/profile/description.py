"""A profile's sections. All but `scene`, `gello` and `record` are Isaac Sim's."""

import os
from pathlib import Path
from typing import Generic, Literal, TypeVar

import yaml
from pydantic import NonNegativeFloat, PositiveFloat

from demoforge_core.config.base import Config, TopicName, load_config
from demoforge_core.errors import DemoforgeError
from demoforge_core.profile.references import Reference
from demoforge_core.profile.tuning import FloatingTuning, IkTuning
from demoforge_core.streams.tracked_input import SIDES, Side

S = TypeVar("S", bound=Config)

ORIGIN = "/Teleop/Markers/TrackingOrigin"
"""Stands for the tracking space itself, where a body's name could."""


class SceneChoice(Config):
    task: Reference = ""
    """A built-in task or a path."""
    robot: Reference = ""
    """A built-in robot or a path. If empty, the task's."""


class Session(Config):
    controller: Reference = ""
    """The controller config that gives every arm's limits. If empty, tracked or eef_delta."""
    coordinate_system: Literal["isaac_sim", "raw"] = "isaac_sim"
    """isaac_sim turns a headset's y-up poses to z-up. raw leaves them."""
    clutch: bool = True
    """Whether a hand may engage from anywhere. If not, it must first be at its tool."""
    tracking_space_enabled: bool = False
    """Whether tracking_space_path is the anchor."""
    tracking_space_path: str = ""
    """The object, arm or mobile base that the tracking space is anchored to."""
    marker_scale: PositiveFloat = 0.05
    """The length of a frame marker's axes, in metres."""
    anchor_x: float = 0.0
    """The tracking space's offset, along the anchor's x."""
    anchor_y: float = 0.0
    """Along its y."""
    anchor_z: float = 0.0
    """Along its z."""
    anchor_rotation_mode: Literal["fixed", "follow_prim", "follow_prim_smoothed"] = "fixed"
    """Whether the tracking space keeps the anchor's first yaw, or follows it."""
    anchor_smoothing: PositiveFloat = 1.0
    """The time constant of follow_prim_smoothed, in seconds."""
    anchor_fixed_height: bool = True
    """Whether the anchor keeps its first height."""


class FloatingSettings(FloatingTuning):
    prim_path: str = ""
    """A floating gripper, or a body of one. Empty clears this side."""
    target_rot_x_deg: float = 0.0
    """Turns the tool from the hand: about x, then the new y, then the new z."""
    target_rot_y_deg: float = 0.0
    """The second of those turns."""
    target_rot_z_deg: float = 0.0
    """The third."""


class IkSettings(IkTuning):
    robot_path: str = ""
    """An arm, or a body of one. Empty clears this side."""
    ee_link: str = ""
    """The link that goes to the hand. If empty, the tool centre point does."""
    ee_rot_x_deg: float = 0.0
    """Turns that link from the hand: about x, then the new y, then the new z."""
    ee_rot_y_deg: float = 0.0
    """The second of those turns."""
    ee_rot_z_deg: float = 0.0
    """The third."""


class GelloSettings(Config):
    robot_path: str = ""
    """An arm, or a body of one."""
    config: Reference = ""
    """The leader's calibration: a built-in name or a path. If empty, the one for this arm."""
    port: str = ""
    """If empty, the calibration's."""
    mode: Literal["eef_delta", "joint", "joint_delta"] = "eef_delta"
    """What of the leader's motion the arm repeats."""
    pos_scale: PositiveFloat = 1.0
    """Follower motion for each unit of the leader's."""


class LocomotionSettings(Config):
    prim_path: str = ""
    """A mobile base, or /Teleop/Markers/TrackingOrigin. Empty clears it."""
    drive_mode: Literal["auto", "teleport", "velocity"] = "auto"
    """auto is teleport for the origin and for a base whose robot says so."""
    linear_step: NonNegativeFloat = 1 / 300
    """Metres in 1/60 s at full input, when teleporting."""
    angular_step: NonNegativeFloat = 1 / 300
    """Radians in 1/60 s at full input, when teleporting."""
    linear_speed: NonNegativeFloat = 0.2
    """In m/s at full input, in velocity mode."""
    angular_speed: NonNegativeFloat = 0.2
    """In rad/s at full input, in velocity mode."""


class _Switch(Config):
    enabled: bool = False
    """Whether it drives anything."""


class FloatingSide(_Switch):
    settings: FloatingSettings = FloatingSettings()


class IkSide(_Switch):
    settings: IkSettings = IkSettings()


class GelloSide(_Switch):
    settings: GelloSettings = GelloSettings()


class LocomotionSection(_Switch):
    settings: LocomotionSettings = LocomotionSettings()


class GraspSide(_Switch):
    prim_path: str = ""
    """An arm, or a body of it or its gripper. Empty clears this side."""
    config_path: Reference = ""
    """builtin://NAME or a path. If empty, the trigger spans the gripper's whole travel."""
    drive_mode: Literal["trigger", "retargeted"] = "trigger"
    """Whether the trigger drives every joint, or a retargeter each one."""
    retargeter_kind: str = ""
    """trihand is the only one."""
    joint_aliases: dict[str, str] = {}


class _Sides(Config, Generic[S]):
    left: S
    right: S

    def by_side(self) -> dict[Side, S]:
        return {"left": self.left, "right": self.right}


class FloatingSection(_Sides[FloatingSide]):
    left: FloatingSide = FloatingSide()
    right: FloatingSide = FloatingSide()


class IkSection(_Sides[IkSide]):
    left: IkSide = IkSide()
    right: IkSide = IkSide()


class GelloSection(_Sides[GelloSide]):
    left: GelloSide = GelloSide()
    right: GelloSide = GelloSide()


class GraspSection(_Sides[GraspSide]):
    left: GraspSide = GraspSide()
    right: GraspSide = GraspSide()


class Attribute(Config):
    """An attribute of MuJoCo's model or data to record, such as a body's `mass`."""

    kind: Literal["actuator", "body", "camera", "geom", "joint", "light", "sensor", "site"]
    name: str
    attribute: str


class Extras(Config):
    """What a take records besides the usual streams."""

    topics: tuple[TopicName, ...] = ()
    attributes: tuple[Attribute, ...] = ()


class Profile(Config):
    """A profile file: which input drives which part of a robot, and how."""

    description: str = ""
    """A line for `profile list`."""
    scene: SceneChoice = SceneChoice()
    session: Session = Session()
    floating: FloatingSection = FloatingSection()
    ik: IkSection = IkSection()
    gello: GelloSection = GelloSection()
    grasp: GraspSection = GraspSection()
    locomotion: LocomotionSection = LocomotionSection()
    record: Extras = Extras()

    def gellos(self) -> list[GelloSettings]:
        """List the GELLOs that are in use, left first."""
        sides = self.gello.by_side().values()
        return [side.settings for side in sides if side.enabled and side.settings.robot_path]


LIVE_KEYS = (
    *("floating", "ik", "grasp", "locomotion.enabled"),
    *(f"session.{key}" for key in Profile().session.model_dump() if key != "controller"),
    *(f"gello.{side}.settings.{key}" for side in SIDES for key in ("mode", "pos_scale")),
    *(f"locomotion.settings.{a}_{b}" for a in ("linear", "angular") for b in ("step", "speed")),
    "locomotion.settings.prim_path",
)
"""What can change while it runs. The rest decides what other nodes do, and those read it once."""


def owner(path: str) -> str:
    """Name the arm that a name in a scene belongs to, if any does."""
    return path.partition("/")[0]


def load_profile(name: str | Path) -> Profile:
    """Load a built-in profile by name, or the file at a path."""
    return load_config(Profile, "profile", name)


def save_profile(profile: Profile, path: Path, overwrite: bool = False) -> None:
    """Write the keys that were given or tuned, without the original's comments."""
    path = path.absolute()
    if os.path.lexists(path) and not overwrite:
        raise DemoforgeError(f"{path} exists. Name another file, or overwrite it with --force.")
    data = profile.model_dump(mode="json", exclude_unset=True, context=path.parent)
    aside = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        aside.write_text(yaml.safe_dump(data, sort_keys=False, allow_unicode=True), "utf-8")
        aside.replace(path)
    except OSError as error:
        if os.path.lexists(aside):
            aside.unlink()
        raise DemoforgeError(f"{path}: {error.strerror}.") from None
