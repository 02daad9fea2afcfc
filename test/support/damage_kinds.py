"""Kinds of damage that a take can be born with, each at a random place and strength."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass

import h5py
import numpy as np

from damage import Damage
from demoforge_data.files.hdf5 import table_groups
from demoforge_data.take.vectors import layout

JOINTS, COMMAND, TCP, GRIPPER = "ur_joint_states", "command", "tcp_pose", "gripper"
OBJECTS, STATE = layout.OBJECTS, layout.STATE.name
_CLOCKS = (layout.TIME, layout.STAMP)


class NoEffectError(Exception):
    """The damage changed no number by 0.01, as when a joint at rest is frozen."""


class RandomDamage(Damage):
    """Damages one arm of a take, drawn at random."""

    def __init__(self, dataset, number, rng):
        super().__init__(dataset, number)
        self.rng, self.take = rng, dataset.read(self.name)
        self._arm = rng.choice([name for name, arm in self.take.arms.items() if arm.gripper])
        self.count = len(self.take.meta.arms[self._arm].joint_names)
        self.joint, self.other = rng.choice(self.count, 2, replace=False)
        seconds = self.take.meta.duration_s
        self.length_s = rng.uniform(0.5, seconds / 2)
        self.start_s = rng.uniform(0.1, seconds - self.length_s - 0.1)
        self.sign = rng.choice([-1, 1])
        self.shift_s = self.between(0.15, 1.5)

    def between(self, low, high):
        """Draw a strength, evenly on a logarithmic scale."""
        return math.exp(self.rng.uniform(math.log(low), math.log(high)))

    def group(self, name):
        is_of_an_arm = name in (group.name for group in layout.ARM_GROUPS.values())
        return layout.arm_folder(self._arm, len(self.take.arms)) + name if is_of_an_arm else name

    def edit(self, name, columns, change):
        """Set columns to `change(values, t)`. A prefix stands for a column for each joint."""
        if isinstance(columns, str):
            columns = [f"{columns}{n + 1}" for n in range(self.count)]
        self.forget_checksums()
        with h5py.File(self.folder / "vectors.h5", "r+") as file:
            group = file[self.group(name)]
            if columns is None:
                columns = [column for column in group if column not in _CLOCKS]
            before = np.column_stack([group[column][:] for column in columns])
            after = change(before.copy(), group[layout.TIME][:])
            for column, values in zip(columns, after.T, strict=True):
                group[column][:] = values
        if np.abs(after - before).max() < 0.01:
            raise NoEffectError

    def during(self, t):
        return ((t >= self.start_s) & (t < self.start_s + self.length_s))[:, None]

    def after(self, t):
        return (t >= self.start_s)[:, None]

    def row(self, t):
        return (np.arange(len(t)) == np.searchsorted(t, self.start_s))[:, None]

    def one_joint(self):
        return np.arange(self.count) == self.joint

    def frozen(self, values, t):
        return np.where(self.during(t), values[np.searchsorted(t, self.start_s)], values)

    def swapped(self, values, _):
        values[:, [self.joint, self.other]] = values[:, [self.other, self.joint]]
        return values

    def flipped(self, values, _):
        return np.where(self.one_joint(), -values, values)

    def shifted(self, seconds):
        return lambda values, t: values[np.searchsorted(t, t - seconds).clip(0, len(t) - 1)]

    def added(self, size, where):
        return lambda values, t: values + self.sign * size * (where(t) & self.one_joint())

    def an_object(self, parts=layout.POSE):
        with h5py.File(self.folder / "vectors.h5") as file:
            names = [c.removesuffix("_qw") for c in file[OBJECTS] if c.endswith("_qw")]
        name = self.rng.choice(names)
        return [f"{name}_{part}" for part in parts]

    def stall(self, groups=None):
        """Drop the rows of a moment, as if they had never come."""
        end_s = self.start_s + self.between(0.2, 1)
        self.forget_checksums()
        with h5py.File(self.folder / "vectors.h5", "r+") as file:
            meta = json.loads(file.attrs[layout.META])
            for name, group, columns in list(table_groups(file)):
                if name in (groups or [name]) and not name.endswith(layout.FRAMES):
                    t = group[layout.TIME][:]
                    for column in columns:
                        group[column] = group.pop(column)[:][(t < self.start_s) | (t > end_s)]
                    meta["recorder_counts"][name] = len(group[layout.TIME])
            file.attrs[layout.META] = json.dumps(meta)

    def videos(self):
        return [f"{camera}.mp4" for camera in self.rng.permutation(list(self.take.cameras))]

    def refilm(self, change):
        """Give a video the images `change(images)`, which has them in one array."""
        self.film(self.videos()[0], lambda frames: np.ascontiguousarray(change(np.array(frames))))

    def refilm_during(self, change):
        def spoil(images):
            first, last = round(30 * self.start_s), round(30 * (self.start_s + self.length_s))
            images[first:last] = change(images[first])
            return images

        self.refilm(spoil)

    def shift_video(self, frames):
        self.refilm(lambda all_: all_[(np.arange(len(all_)) - frames).clip(0, len(all_) - 1)])

    def swap_videos(self):
        self.forget_checksums()
        first, second = (self.folder / name for name in self.videos()[:2])
        contents = first.read_bytes(), second.read_bytes()
        second.write_bytes(contents[0])
        first.write_bytes(contents[1])

    def copy_video(self):
        self.forget_checksums()
        first, second = (self.folder / name for name in self.videos()[:2])
        second.write_bytes(first.read_bytes())


@dataclass(frozen=True)
class Kind:
    apply: Callable[[RandomDamage], object]
    names: tuple[str, ...]
    """The causes, or else the checks, of which any one names it."""
    needs: str = ""
    """Either "state" or "video", if not every take can have it."""


def _kind(names, apply, needs=""):
    return Kind(apply, tuple(names.split()), needs)


def _both(damage, change):
    damage.edit(JOINTS, "q", change)
    damage.edit(COMMAND, "cmd", change)


def _times(factor):
    return lambda values, _: values * factor


def _wxyz(values, _):
    return np.roll(values, 1, axis=1)


def _wrapped(damage):
    return damage.added(math.tau, damage.after)


def _frozen_driver(damage):
    damage.edit(JOINTS, None, damage.frozen)
    damage.edit(TCP, None, damage.frozen)


def _of_joints(subject, edit):
    """Make the kinds that the joints and the command can both have."""
    changes = {
        "in degrees": ("degrees", lambda d: _times(180 / math.pi)),
        "with two swapped": ("order", lambda d: d.swapped),
        "with a flipped sign": ("sign", lambda d: d.flipped),
        "frozen for a while": ("frozen", lambda d: d.frozen),
        "all zero": ("zero", lambda d: _times(0)),
        "with a jump": ("jump", lambda d: d.added(d.between(0.3, 4), d.after)),
        "with one wild row": ("jump", lambda d: d.added(d.between(0.3, 4), d.row)),
        "wrapped by 2 pi": ("wrap", _wrapped),
        "with an offset": ("offset", lambda d: d.added(d.between(0.1, 1.6), lambda t: True)),
        "in reverse order of time": ("backwards", lambda d: lambda values, _: values[::-1]),
    }
    return {
        f"{subject} {name}": _kind(cause, lambda d, make=make: edit(d, make(d)))
        for name, (cause, make) in changes.items()
    }


def _mistimed(subject, group, needs=""):
    return {
        f"{subject} stamped {way}": _kind(
            "time_shift",
            lambda d, sign=sign: d.edit(group, None, d.shifted(sign * d.shift_s)),
            needs,
        )
        for way, sign in (("late", 1), ("early", -1))
    }


XYZ, QUATERNION = layout.POSE[:3], layout.POSE[3:]
_GRIPS = ["grip_cmd", "grip_pos"]

KINDS = {
    **_of_joints("joints", lambda d, change: d.edit(JOINTS, "q", change)),
    **_of_joints("command", lambda d, change: d.edit(COMMAND, "cmd", change)),
    "joints and command in degrees": _kind("degrees", lambda d: _both(d, _times(180 / math.pi))),
    "joints and command with two swapped": _kind("order", lambda d: _both(d, d.swapped)),
    "joints and command with a flipped sign": _kind("sign", lambda d: _both(d, d.flipped)),
    "joints and tool pose frozen together": _kind("frozen", _frozen_driver),
    "velocities in degrees": _kind("degrees", lambda d: d.edit(JOINTS, "qd", _times(57.2958))),
    "tool pose in millimetres": _kind("millimetres", lambda d: d.edit(TCP, XYZ, _times(1000))),
    "tool pose in centimetres": _kind("scale", lambda d: d.edit(TCP, XYZ, _times(100))),
    "tool pose in wxyz": _kind("wxyz", lambda d: d.edit(TCP, QUATERNION, _wxyz)),
    "tool pose with x and y swapped": _kind(
        "order", lambda d: d.edit(TCP, XYZ, lambda v, _: v[:, [1, 0, 2]])
    ),
    "tool pose in another frame": _kind(
        "offset frame",
        lambda d: d.edit(TCP, XYZ, lambda v, _: v + d.rng.normal(0, d.between(0.05, 1), 3)),
    ),
    "tool pose frozen for a while": _kind("frozen", lambda d: d.edit(TCP, None, d.frozen)),
    "quaternions not of length 1": _kind(
        "quaternions", lambda d: d.edit(TCP, QUATERNION, _times(1 + d.between(0.02, 1)))
    ),
    **_mistimed("joints", JOINTS),
    **_mistimed("command", COMMAND),
    **_mistimed("tool pose", TCP),
    "gripper stamped early": _kind(
        "time_shift", lambda d: d.edit(GRIPPER, None, d.shifted(-d.shift_s))
    ),
    "gripper inverted": _kind("inverted", lambda d: d.edit(GRIPPER, _GRIPS, lambda v, _: 1 - v)),
    "gripper's command inverted": _kind(
        "inverted", lambda d: d.edit(GRIPPER, _GRIPS[:1], lambda v, _: 1 - v)
    ),
    "gripper's position inverted": _kind(
        "inverted", lambda d: d.edit(GRIPPER, _GRIPS[1:], lambda v, _: 1 - v)
    ),
    "gripper from 0 to 255": _kind("gripper_range", lambda d: d.edit(GRIPPER, _GRIPS, _times(255))),
    "gripper from -1 to 1": _kind(
        "gripper_range", lambda d: d.edit(GRIPPER, _GRIPS, lambda v, _: 2 * v - 1)
    ),
    "gripper's command all zero": _kind("zero", lambda d: d.edit(GRIPPER, _GRIPS[:1], _times(0))),
    "gripper's position stuck": _kind(
        "zero frozen", lambda d: d.edit(GRIPPER, _GRIPS[1:], lambda v, _: 0 * v + v[0])
    ),
    "a value that is NaN": _kind(
        "non_finite", lambda d: d.edit(JOINTS, "q", lambda v, t: np.where(d.row(t), np.nan, v))
    ),
    "time running backwards": _kind(
        "time_backwards",
        lambda d: d.edit(COMMAND, [layout.TIME], lambda v, t: v - d.shift_s * d.after(t)),
    ),
    "a gap in one stream": _kind("gaps", lambda d: d.stall([d.group(TCP)])),
    "a stall of every stream": _kind("stall", RandomDamage.stall),
    "an object in millimetres": _kind(
        "millimetres", lambda d: d.edit(OBJECTS, d.an_object(XYZ), _times(1000)), "state"
    ),
    "an object in wxyz": _kind(
        "wxyz", lambda d: d.edit(OBJECTS, d.an_object(QUATERNION), _wxyz), "state"
    ),
    "objects frozen for a while": _kind(
        "frozen", lambda d: d.edit(OBJECTS, None, d.frozen), "state"
    ),
    "the state stamped late": _kind(
        "time_shift", lambda d: d.edit(STATE, None, d.shifted(d.shift_s)), "state"
    ),
    "swapped cameras": _kind("cameras", RandomDamage.swap_videos, "video"),
    "one video under two names": _kind("copy", RandomDamage.copy_video, "video"),
    "a shifted video": _kind(
        "time_shift", lambda d: d.shift_video(d.sign * round(d.between(6, 45))), "video"
    ),
    "a video played backwards": _kind("backwards", lambda d: d.refilm(lambda v: v[::-1]), "video"),
    "a video upside down": _kind(
        "flipped_image", lambda d: d.refilm(lambda v: v[:, ::-1]), "video"
    ),
    "a video frozen for a while": _kind("frozen", lambda d: d.refilm_during(np.copy), "video"),
    "a video black for a while": _kind(
        "black_video", lambda d: d.refilm_during(np.zeros_like), "video"
    ),
}
