"""Writes takes as Isaac Sim's episodes, which hold poses and no actions."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

import numpy as np

from demoforge_core.config.base import unused_name
from demoforge_core.errors import DemoforgeError, UnknownNameError, lookup
from demoforge_core.geometry.poses import Array
from demoforge_data.dataset.asset_search import AssetSearch
from demoforge_data.features.alignment import active_rows
from demoforge_data.features.definition import export_rate_hz
from demoforge_data.features.settings import ExportSettings
from demoforge_data.features.signals import extra_names, extra_parts
from demoforge_data.files.hdf5 import writable_hdf5
from demoforge_data.take.contents import Take
from demoforge_data.take.vectors.layout import CHANNELS
from demoforge_formats.exports.parts import ExportPart, WrittenExport, leading_part
from demoforge_formats.exports.planning import naming, unshared_note
from demoforge_formats.imports.steps import MAX_STEPS
from demoforge_formats.isaac_episodes.layout import CLOCKS, VALUE, TrackData
from demoforge_formats.isaac_episodes.link_poses import LinkPoses
from demoforge_formats.isaac_episodes.manifest import ARTICULATION, ATTRIBUTE, CAMERA, OURS, Track
from demoforge_formats.isaac_episodes.origin import EpisodeMetadata
from demoforge_formats.isaac_episodes.posed_take import CLOCK, pose_clock, posed_channels
from demoforge_formats.isaac_episodes.prims import Prims, prim_path
from demoforge_formats.isaac_episodes.reader import EpisodeFile
from demoforge_formats.isaac_episodes.teleop import INPUT_CHANNELS, input_tracks
from demoforge_formats.isaac_episodes.writer import EpisodeWriter


class EpisodesExport:
    suffix: ClassVar[str] = ".hdf5"
    files: ClassVar[str] = ""

    def __init__(self, settings: ExportSettings, assets: Sequence[Path]) -> None:
        """Check the settings. `assets` are more folders to search for the scenes' files."""
        crops = any(camera.crop for camera in (settings.cameras or {}).values())
        given = {"action": settings.action, "state": settings.state, "crop": crops}
        if unused := [key for key, value in given.items() if value]:
            raise DemoforgeError(
                f"episodes hold poses, and no actions or images. Leave `{unused[0]}` out."
            )
        self._settings, self._assets = settings, assets
        self._left_out: set[str] = set()

    @staticmethod
    def wrote(path: Path) -> bool:
        with suppress(DemoforgeError):
            return OURS in EpisodeFile.open(path).manifest.session
        return False

    def write(
        self, parts: Sequence[ExportPart], path: Path, advance: Callable[[], None]
    ) -> WrittenExport:
        """Write one or more validated takes to a new file."""
        frames, linkless, decimation = [], 0, None
        metas = (part.dataset.meta(name) for part in parts for name in part.takes)
        groups = [set(meta.recorder_counts) for meta in metas]
        unshared = set.union(*groups) - set.intersection(*groups)
        rate_hz = self._rate_hz(parts)
        with writable_hdf5(path) as file:
            writer = EpisodeWriter(file)
            for part in parts:
                link_poses = LinkPoses(AssetSearch(part.dataset.path, self._assets))
                frames.append(0)
                for name, copies in part.copies.items():
                    take = part.dataset.read(name)
                    with naming(part.dataset, name):
                        t, prims = self._posed(take, link_poses)
                        clocks, tracks = _clocks(take, t), [each.track_data() for each in prims]
                        tracks += input_tracks(take.channels, t)
                        tracks += self._attributes(take, t, unshared)
                        origin = EpisodeMetadata.of(part.label, name, take.meta)
                        stated = {OURS: origin.model_dump(mode="json")}
                        for _ in range(copies):
                            writer.add(clocks, tracks, take.meta.task_success_at_stop, stated)
                    frames[-1] += copies * len(t)
                    if not any(each.type == ARTICULATION for each in prims):
                        linkless += 1
                    decimation = decimation or _decimation(clocks)
                    advance()
            leading = leading_part(parts)
            ours = {"dataset": leading.label, "rate_hz": rate_hz}
            session = {"task": leading.dataset.metadata().task, OURS: ours}
            notes = writer.finish(session, decimation or 1)
        if linkless:
            notes.append(f"{linkless} take(s) have no simulator state, and so no robot's links")
        if self._left_out:
            notes.append(unshared_note(self._left_out))
        return WrittenExport(frames, notes)

    def _rate_hz(self, parts: Sequence[ExportPart]) -> float:
        """Give the rate of the first dataset, and refuse another that has its own."""
        rates = [export_rate_hz(each.dataset.read(each.takes[0]), self._settings) for each in parts]
        for part, rate_hz in zip(parts, rates, strict=True):
            if rate_hz != rates[0]:
                raise DemoforgeError(
                    f"{part.dataset.path} is at {rate_hz:g} Hz, and {parts[0].dataset.path} at "
                    f"{rates[0]:g} Hz. Give rate_hz in a --config file."
                )
        return rates[0]

    def _posed(self, take: Take, link_poses: LinkPoses) -> tuple[Array, list[Prims]]:
        """Sample the take's poses on the grid of its videos, which a trim does not move."""
        settings, known = self._settings, pose_clock(take).t
        rate_hz = export_rate_hz(take, settings)
        first, last = known[0] * rate_hz - 1e-6, known[-1] * rate_hz + 1e-6
        if not (0 <= last - first < MAX_STEPS and math.ceil(first) <= last):
            raise DemoforgeError(
                f"its poses last from {known[0]:.6g} s to {known[-1]:.6g} s, which makes no "
                f"episode of 1 to {MAX_STEPS} frames. Leave it out."
            )
        t = np.arange(math.ceil(first), math.floor(last) + 1) / rate_hz
        posed = link_poses(take, t)
        prims: list[Prims] = []
        for each in posed:
            if each.type != CAMERA:
                prims.append(replace(each, name=unused_name(each.name, [p.name for p in prims])))
        kept = slice(None)
        if settings.trim_idle and prims:
            moving = np.hstack([each.poses.reshape(len(t), -1) for each in prims])
            margin = round(settings.idle_margin_s * rate_hz)
            kept = active_rows(moving, settings.idle_tolerance, margin)
        prims += self._cameras({each.name: each for each in posed if each.type == CAMERA})
        return t[kept], [each.rows(kept) for each in prims]

    def _cameras(self, cameras: dict[str, Prims]) -> Iterator[Prims]:
        """Choose, resize and rename the cameras as the settings say.

        A new name is the group's. The prim keeps its path, and so still finds its camera.
        """
        chosen = self._settings.cameras
        for name in cameras if chosen is None else chosen:
            camera, own = lookup("camera", name, cameras), (chosen or {}).get(name)
            if size := (own and own.size) or self._settings.size:
                camera = camera.resized(*size)
            yield replace(camera, name=(own and own.name) or name)

    def _attributes(self, take: Take, t: Array, unshared: set[str]) -> Iterator[TrackData]:
        """Make a track of each extra. By default, those are the channels that all takes have."""
        wanted = self._settings.extra
        if wanted is None:
            held = {*INPUT_CHANNELS, *posed_channels(take)}
            if _has_clock(take):
                held.add(CLOCK)
            others = [n for n, c in take.channels.items() if c and c.names and n not in held]
            self._left_out.update(name for name in others if CHANNELS + name in unshared)
            wanted = tuple(name for name in others if name not in self._left_out)
        for name in dict.fromkeys(wanted):
            parts = extra_parts(take, name)
            if not parts:
                raise UnknownNameError("extra", name, extra_names(take))
            columns = tuple(column for part in parts for column in part.names)
            values = np.hstack([part.values[part.latest(t)] for part in parts])
            track = Track(
                type=ATTRIBUTE,
                group=f"attributes/{name}",
                prim_path=prim_path(()),
                attribute_name=f"{OURS}:{name}",
                shape=values.shape[1:] if len(columns) > 1 else (),
                dtype="f8",
                columns=columns,
            )
            yield TrackData(track, {VALUE: values if len(columns) > 1 else values[:, 0]})


def _decimation(clocks: dict[str, Array]) -> int:
    """Count the steps of physics between an episode's frames."""
    steps = np.diff(clocks["physics_step"])
    return max(round(steps.mean()), 1) if len(steps) else 1


def _has_clock(take: Take) -> bool:
    return CLOCK in take.channels and take.channels[CLOCK].names == CLOCKS


def _clocks(take: Take, t: Array) -> dict[str, Array]:
    """Give an episode's three clocks at those times. An imported episode keeps its own."""
    if _has_clock(take):
        clock = take.channels[CLOCK]
        return dict(zip(CLOCKS, clock.values[clock.nearest(t)].T, strict=True))
    rows = pose_clock(take).nearest(t)
    steps = take.sim.state.tick[rows] if take.sim else rows.astype(float)
    return dict(zip(CLOCKS, (t, steps, take.meta.started_at.timestamp() + t), strict=True))
