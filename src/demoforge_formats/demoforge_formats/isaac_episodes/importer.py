"""A file from Isaac Sim's episode recorder. Its takes have poses, and no arms."""

import json
from collections import Counter
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from demoforge_core.config.base import parse
from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import load_json
from demoforge_data.dataset.foreign import TakeSource
from demoforge_data.files.confinement import UnreadableError, open_hdf5
from demoforge_data.take.contents import Take
from demoforge_formats.imports.steps import Steps, numbering_gaps, trailing_number
from demoforge_formats.isaac_episodes.layout import CLOCKS, VALUE, forms
from demoforge_formats.isaac_episodes.manifest import (
    ATTRIBUTE,
    OURS,
    POSED,
    SCHEMA_VERSION,
    holds_episodes,
)
from demoforge_formats.isaac_episodes.origin import EpisodeMetadata
from demoforge_formats.isaac_episodes.posed_take import CLOCK, add_prims
from demoforge_formats.isaac_episodes.prims import Prims
from demoforge_formats.isaac_episodes.reader import EpisodeFile, RecordedEpisode
from demoforge_formats.isaac_episodes.teleop import TELEOP, input_channels

_NAMED = 3


class EpisodesSource(TakeSource):
    format = "episodes"

    def __init__(self, file: EpisodeFile) -> None:
        self.path, self._file = file.path, file

    def take_names(self) -> list[str]:
        return list(self._file.names)

    def read(self, name: str) -> Take:
        recorded = self._file.read(name)
        t = recorded.t
        period_s = float(np.median(np.diff(t))) if len(t) > 1 else 0.0
        steps = Steps(t, round(1 / period_s, 6) if period_s > 1e-9 else 0.0)
        for data in recorded.tracks:
            if data.track.type in TELEOP:
                steps.channels |= input_channels(data, t)
        steps.add_channel(CLOCK, t, np.column_stack([recorded.clocks[c] for c in CLOCKS]), CLOCKS)
        add_prims(steps, [Prims.of(data) for data in recorded.tracks if data.track.type in POSED])
        for data in recorded.tracks:
            if (track := data.track).type == ATTRIBUTE:
                values = data.arrays[VALUE].reshape(len(t), -1)
                named = track.columns or (VALUE,)
                columns = named if len(named) == values.shape[1] else ()
                steps.add_channel(track.name, t, values, columns)
        try:
            said = self.said(recorded) | {"sample_rate_hz": steps.rate_hz or None}
            return steps.take(name, self.path, **said)
        except DemoforgeError as error:
            raise UnreadableError(self.path, f"{name}: {error}") from None

    def said(self, recorded: RecordedEpisode) -> dict[str, Any]:
        """Return the fields of a take's meta that an episode states."""
        attributes, task = recorded.attributes, self._file.manifest.session.get("task")
        said: dict[str, Any] = {"task": task if isinstance(task, str) else "", "simulated": True}
        if "success" in attributes:
            said["task_success_at_stop"] = np.asarray(attributes["success"]).tolist()
        if (started := attributes.get("started_at")) is not None:
            try:
                said["started_at"] = datetime.fromisoformat(_text(started)).astimezone()
                said["stopped_at"] = said["started_at"] + timedelta(seconds=recorded.t.max())
            except (ValueError, OverflowError):
                raise DemoforgeError(f"its started_at, {started!r}, is not a date.") from None
        metadata = load_json(_text(attributes.get("user_metadata", "{}")), "user_metadata")
        if isinstance(metadata, dict) and OURS in metadata:
            return said | parse(EpisodeMetadata, metadata[OURS], "user_metadata").said()
        return said | {"notes": f"user_metadata: {json.dumps(metadata)}" if metadata else ""}

    def provenance(self) -> dict[str, str]:
        attributes, session = self._file.attributes, self._file.manifest.session
        kept = {
            k: _text(attributes[k]) for k in ("session_id", "stage_snapshot") if k in attributes
        }
        return kept | ({"session": json.dumps(session)} if session else {})

    def issues(self) -> list[str]:
        count, found = len(self._file.names), []
        if (declared := self._file.attributes.get("num_episodes")) is None:
            found.append("It has no num_episodes, so its session was never closed.")
        elif not np.array_equal(declared, count):
            found.append(f"num_episodes says {declared}, but there are {count}.")
        return ([] if count else ["It has no episodes."]) + found + self._wrong_lengths

    def warnings(self) -> list[str]:
        found = numbering_gaps("episode ", [trailing_number(name) for name in self._file.names])
        if left_out := [
            f"{t.group} ({t.type})" for t in self._file.manifest.tracks if not forms(t)
        ]:
            found.append(f"A take has no place for: {', '.join(left_out)}.")
        return found

    def details(self) -> dict[str, object]:
        manifest = self._file.manifest
        return {
            "schema_version": SCHEMA_VERSION,
            "created_at": _text(self._file.attributes.get("created_at", "")),
            **self.provenance(),
            "sampling": manifest.sampling,
            "tracks": dict(Counter(track.type for track in manifest.tracks)),
        }

    @cached_property
    def _wrong_lengths(self) -> list[str]:
        wrong = []
        for name in self._file.names:
            # `read` reports an episode that cannot be read.
            with suppress(DemoforgeError):
                declared, rows = self._file.rows(name)
                odd = [f"{path} has {n}" for path, n in rows.items() if n != declared]
                if declared is None:
                    wrong.append(f"{name} has no num_frames, so it was never ended.")
                elif odd:
                    shown = ", ".join([*odd[:_NAMED], "..."] if len(odd) > _NAMED else odd)
                    wrong.append(f"{name} declares {declared} frames, but {shown}.")
        return wrong


def open_episodes(path: Path) -> EpisodesSource | None:
    with open_hdf5(path) as file:
        return EpisodesSource(EpisodeFile(path, file)) if holds_episodes(file) else None


def _text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
