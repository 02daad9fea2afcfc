"""Reads ALOHA's and ACT's episodes: one file, or a folder of them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_data.dataset.foreign import TakeSource
from demoforge_data.files.confinement import confined, open_hdf5
from demoforge_data.take.contents import Take
from demoforge_data.take.source_record import VectorPart
from demoforge_data.take.units.stated import RADIANS, ArmUnits, GripperEnds
from demoforge_data.video.h264 import Image
from demoforge_formats.aloha.episode import ACTION, POSITIONS, EpisodeArrays
from demoforge_formats.base import ReadOptions
from demoforge_formats.demo_hdf5.details import plain_attributes
from demoforge_formats.demo_hdf5.folder import first_readable_is
from demoforge_formats.imports.columns import add_parts
from demoforge_formats.imports.steps import Steps, numbering_gaps, trailing_number

_RATE_HZ = 50.0
_JOINTS = ("waist", "shoulder", "elbow", "forearm_roll", "wrist_angle", "wrist_rotate")
_BASE = ("linear_vel", "angular_vel")
_READINGS = {"velocity": "observations/qvel", "effort": "observations/effort"}
_GRIPPER = GripperEnds(open=1, closed=0)
_GRIPPER_BOUNDS = (-0.45, 1.6)
"""A leader that is squeezed, or calibrated loosely, passes its ends by this much."""
_LEAST_OPENING = 0.2
"""Other robots' recorders store metres in this layout, and never reach it."""


@dataclass
class _Survey:
    """What all the episodes show together, so that they are read alike."""

    left_out: set[str] = field(default_factory=set)
    largest_joint: float = 0.0
    gripper_range: tuple[float, float] = (np.inf, -np.inf)

    def add(self, vector: Array) -> None:
        for part in _parts(vector.shape[1]).values():
            joints, gripper = np.abs(vector[:, part.columns]), vector[:, part.gripper]
            joints, gripper = joints[np.isfinite(joints)], gripper[np.isfinite(gripper)]
            low, high = self.gripper_range
            self.largest_joint = joints.max(initial=self.largest_joint)
            self.gripper_range = gripper.min(initial=low), gripper.max(initial=high)

    def units(self) -> ArmUnits:
        """Give ALOHA's units to the numbers that can be in them."""
        (low, high), (least, most) = self.gripper_range, _GRIPPER_BOUNDS
        ends = _GRIPPER if low >= least and _LEAST_OPENING < high <= most else None
        joints = RADIANS if self.largest_joint <= 2 * np.pi else None
        return ArmUnits(joints=joints, command=joints, gripper=ends, gripper_command=ends)


class AlohaEpisodes(TakeSource):
    format = "aloha"

    def __init__(self, path: Path, files: Sequence[Path], options: ReadOptions) -> None:
        self.path, self._given_hz = path, options.rate_hz
        self._files = {file.stem if path.is_file() else file.name: file for file in files}

    def take_names(self) -> list[str]:
        return list(self._files)

    def read(self, name: str) -> Take:
        units, file = self._survey.units(), self._files[name]
        with self._episode(name) as episode:
            rate_hz = self._given_hz or _RATE_HZ
            steps = Steps(np.arange(len(episode.signals[POSITIONS])) / rate_hz, rate_hz)
            _refuse_uneven(episode, len(steps.t))
            _add_arms(steps, episode)
            steps.units = dict.fromkeys(steps.arms, units)
            for path, array in episode.signals.items():
                if path not in (POSITIONS, ACTION):
                    names = _BASE if path == "base_action" and episode.has(path, 2) else ()
                    _add_array(steps, path, episode.values(path).reshape(array.shape), names)
            for camera in episode.cameras:
                steps.add_camera(camera)
            stated = plain_attributes(episode.attributes, but=())
        return steps.take(
            name,
            file,
            task=file.absolute().parent.name,
            instruction=str(stated.get("instruction") or stated.get("language_instruction") or ""),
            simulated=bool(stated.get("sim")),
        )

    def frames(self, name: str, camera: str) -> Iterator[Image]:
        with self._episode(name) as episode:
            yield from episode.images(camera)

    def warnings(self) -> list[str]:
        found = []
        if self.path.is_dir():
            numbers = sorted({trailing_number(file.stem) for file in self._files.values()})
            found += numbering_gaps("episode_", numbers)
        if not self._given_hz:
            found.append(
                f"It states no rate, so ALOHA's {_RATE_HZ:g} Hz is assumed. Import has --rate-hz."
            )
        if left_out := self._survey.left_out:
            found.append(f"A take has no place for: {', '.join(sorted(left_out))}.")
        return found

    def details(self) -> dict[str, object]:
        return {"rate_hz": self._given_hz or _RATE_HZ}

    @cached_property
    def _survey(self) -> _Survey:
        survey = _Survey()
        for name in self._files:
            # `read` reports an episode that cannot be read.
            with suppress(DemoforgeError), self._episode(name) as episode:
                survey.left_out.update(episode.left_out)
                survey.add(positions := episode.values(POSITIONS))
                survey.add(episode.values(ACTION)[:, : positions.shape[1]])
        return survey

    @contextmanager
    def _episode(self, name: str) -> Iterator[EpisodeArrays]:
        path = self._files[name]
        with open_hdf5(confined(self.path, path.name) if self.path.is_dir() else path) as file:
            episode = EpisodeArrays(file)
            for needed in (POSITIONS, ACTION):
                if needed not in episode.signals:
                    raise DemoforgeError(f"it has no rows of {needed}, as ALOHA's episodes do.")
            yield episode


def open_aloha(path: Path, files: Sequence[Path], options: ReadOptions) -> AlohaEpisodes | None:
    def is_episode(file: Any) -> bool:
        return POSITIONS in file and "data" not in file

    return AlohaEpisodes(path, files, options) if first_readable_is(files, is_episode) else None


def _parts(width: int) -> dict[str, VectorPart]:
    """Divide a vector among the arms, each with six or seven joints and then its gripper."""
    names = {7: ["arm"], 8: ["arm"], 14: ["left", "right"], 16: ["left", "right"]}.get(width)
    if not names:
        raise DemoforgeError(
            f"{POSITIONS} has {width} columns. One arm with its gripper has 7 or 8, and two have "
            "14 or 16."
        )
    each = width // len(names)
    return {
        name: VectorPart(
            kind="joints", columns=tuple(range(first, first + each - 1)), gripper=first + each - 1
        )
        for name, first in zip(names, range(0, width, each), strict=True)
    }


def _add_arms(steps: Steps, episode: EpisodeArrays) -> None:
    positions, actions = episode.values(POSITIONS), episode.values(ACTION)
    parts, width = _parts(positions.shape[1]), positions.shape[1]
    count = width // len(parts) - 1
    joints = _JOINTS if count == len(_JOINTS) else [f"joint{n + 1}" for n in range(count)]
    prefixes = [f"{arm}_" if len(parts) > 1 else "" for arm in parts]
    names = [prefix + name for prefix in prefixes for name in (*joints, "gripper")]
    # Some converters append the mobile base's velocities to the arms' targets.
    action_names = {width: names, width + len(_BASE): [*names, *_BASE]}.get(actions.shape[1], [])
    steps.joint_names = dict.fromkeys(parts, joints)
    add_parts(
        steps,
        state=(POSITIONS, positions, names, parts),
        action=(ACTION, actions, action_names, parts if action_names else {}),
    )
    for arm, part in parts.items():
        readings = {
            reading: episode.values(path)[:, part.columns]
            for reading, path in _READINGS.items()
            if episode.has(path, width)
        }
        if joint_stream := steps.arms[arm].joints:
            steps.arms[arm] = replace(steps.arms[arm], joints=replace(joint_stream, **readings))


def _add_array(steps: Steps, path: str, values: Array, names: Sequence[str]) -> None:
    if len(values) == len(steps.t):
        steps.keep_array(path, values, names)
    else:
        steps.add_channel(path, np.arange(len(values)) / steps.rate_hz, values)


def _refuse_uneven(episode: EpisodeArrays, count: int) -> None:
    paths = [path for path in (ACTION, *_READINGS.values()) if path in episode.signals]
    for name, array in ({path: episode.signals[path] for path in paths} | episode.cameras).items():
        if len(array) != count:
            raise DemoforgeError(f"{POSITIONS} has {count} rows, but {name} has {len(array)}.")
