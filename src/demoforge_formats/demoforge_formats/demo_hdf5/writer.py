"""What robomimic's and Isaac Lab's files share: /data/demo_N, with /mask beside it."""

import json
from abc import abstractmethod
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path, PurePosixPath
from typing import Any, ClassVar

import h5py
import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_data.features.episode import Episode
from demoforge_data.features.plan import ExportPlan
from demoforge_data.features.provenance import Provenance
from demoforge_data.features.signals import OBJECTS
from demoforge_data.files.confinement import open_hdf5
from demoforge_data.files.hdf5 import writable_hdf5
from demoforge_formats.demo_hdf5.arrays import link_successors, store, store_images, w_first
from demoforge_formats.demo_hdf5.datagen import SIGNALS, marked_signals
from demoforge_formats.demo_hdf5.details import DemoDetails
from demoforge_formats.demo_hdf5.masks import masks_of
from demoforge_formats.demo_hdf5.source_arrays import portable_arrays, source_arrays, stored_type
from demoforge_formats.exports.base import Exporter
from demoforge_formats.exports.planning import unshared_note
from demoforge_formats.imports.own_export import OUR_FORMAT

PROVENANCE = "demoforge"
"""An attribute of /data. A demo's attribute of that name says which arrays are its source's."""
ACTIONS = "actions"
RAW_ACTIONS = "raw_actions"
"""Beside `actions`: the same in our units, before the format's own conventions."""
STATE = "obs/state"

_GYM = 2


class Hdf5Exporter(Exporter):
    suffix = ".hdf5"
    annotations: ClassVar[str]
    """The folder of a demo's annotations for generation."""

    def __init__(self, path: Path, plan: ExportPlan, stack: ExitStack) -> None:
        super().__init__(path, plan, stack)
        self._file = stack.enter_context(writable_hdf5(path))
        # In order of creation, since Isaac Lab would otherwise list demo_10 before demo_2.
        self._demos = self._file.create_group("unfinished", track_order=True)
        self._masks: list[tuple[str, ...] | None] = []
        self._copies: list[list[str]] = []
        """Like the masks, one for each take: the names of the demos that it became."""
        self._observed: set[tuple[str, int]] | None = None
        self._unshared: set[str] = set()
        self._source = DemoDetails()
        """The first take's, with only the file's attributes that all takes share."""
        self._is_w_first = False

    @staticmethod
    def wrote(path: Path) -> bool:
        with suppress(DemoforgeError), open_hdf5(path) as file:
            return PROVENANCE in file["data"].attrs
        return False

    def add(self, episode: Episode) -> None:
        name = f"demo_{len(self._demos)}"
        if episode.repeat:
            # A hard link, which takes no room.
            self._demos[name] = self._demos[self._copies[-1][0]]
            self._copies[-1].append(name)
            return
        details, meta = DemoDetails.of(episode.take), episode.take.meta
        self._note_source(details)
        demo = self._demos.create_group(name)
        self._copies.append([name])
        self._masks.append(details.masks)
        if self.plan.native:
            self._write_back(demo, episode, details)
        else:
            self._write_ours(demo, episode, details)
        self._compare_observations(demo)
        if self.plan.is_mix:
            demo.attrs.update(episode.origin())
        demo.attrs["num_samples"] = len(episode)
        if meta.instruction or not self.plan.native:
            demo.attrs["instruction"] = episode.instruction.replace("\0", "")
        if meta.task_success_at_stop is not None:
            demo.attrs["success"] = meta.task_success_at_stop

    def finish(self, provenance: Provenance) -> None:
        for name, takes in masks_of(self._masks, self.plan.settings).items():
            demos = [demo for take in takes for demo in self._copies[take]]
            self._file[f"mask/{name}"] = np.array(demos, dtype="S")
        if self._unshared:
            self._drop_unshared()
            provenance.notes.append(unshared_note(f"obs/{name}" for name in self._unshared))
        environment = self._environment(provenance)
        if self.plan.native:
            environment = dict(self._source.environment)
            self._demos.attrs.update(self._source.file_attributes)
        if env_name := self.plan.settings.env_name:
            environment["env_name"] = env_name
        self._demos.attrs["total"] = sum(episode.length for episode in provenance.episodes)
        self._demos.attrs["env_args"] = json.dumps(environment)
        self._demos.attrs[PROVENANCE] = provenance.model_dump_json()
        self._file.move(self._demos.name, "data")

    @abstractmethod
    def _observations(self, episode: Episode) -> dict[str, Array]:
        """Give the arms' observations, under the format's names."""

    @abstractmethod
    def _complete(self, demo: Any, episode: Episode, observations: Mapping[str, Array]) -> None:
        """Write the rest of a demo in our layout."""

    def _distinct_demos(self) -> list[Any]:
        return [self._demos[names[0]] for names in self._copies]

    def _environment(self, provenance: Provenance) -> dict[str, Any]:
        return {"env_name": provenance.task, "type": _GYM, "env_kwargs": {}}

    def _note_source(self, details: DemoDetails) -> None:
        if not self._masks:
            self._source = details
        first, this = self._source.file_attributes, details.file_attributes
        shared = {key: value for key, value in first.items() if this.get(key) == value}
        self._source = self._source.model_copy(update={"file_attributes": shared})

    def _write_ours(self, demo: Any, episode: Episode, details: DemoDetails) -> None:
        own = self._observations(episode) | self._common_observations(episode)
        observations = own | _extras(episode, own)
        store(demo, {RAW_ACTIONS: episode.action})
        store(demo.create_group("obs"), observations)
        self._complete(demo, episode, observations)
        handed_on = []
        for path, values in portable_arrays(episode, details, self._is_w_first).items():
            if path in ("rewards", "dones") and path in demo:
                del demo[path]
            if _is_free(demo, path):
                demo[path] = values
                handed_on.append(path)
        if handed_on:
            demo.attrs[PROVENANCE] = json.dumps({"handed_on": handed_on})

    def _write_back(self, demo: Any, episode: Episode, details: DemoDetails) -> None:
        """Write a demo as the file that it came from had it. Subtasks marked since then win."""
        arrays = source_arrays(episode, details, self._is_w_first)
        arrays[ACTIONS] = episode.action.astype(stored_type(details, ACTIONS))
        if marked := marked_signals(episode):
            folders = tuple(f"{self.annotations}/{kind}/" for kind in SIGNALS)
            arrays = {path: rows for path, rows in arrays.items() if not path.startswith(folders)}
            arrays |= {f"{self.annotations}/{path}": on for path, on in marked.items()}
        demo.update(arrays)
        ours = self._common_observations(episode)
        added = {f"obs/{name}": rows for name, rows in (ours | _extras(episode, ours)).items()}
        added[RAW_ACTIONS] = episode.action
        added = {path: rows for path, rows in added.items() if _is_free(demo, path)}
        store(demo, added)
        for name, clip in episode.clips.items():
            path = details.cameras.get(name) if name == clip.view.camera else None
            images = store_images(demo, path or f"obs/{name}", clip)
            if "next_obs" in demo:
                link_successors(demo, images)
        demo.attrs.update(details.attributes)
        demo.attrs[PROVENANCE] = json.dumps({"written_back": True, "added": list(added)})

    def _common_observations(self, episode: Episode) -> dict[str, Array]:
        found = {"state": episode.state} if episode.state.size else {}
        if episode.objects:
            found["object"] = np.hstack([self._ordered(p) for p in episode.objects.values()])
        return found

    def _ordered(self, poses: Array) -> Array:
        """Put the parts of each pose's quaternion in the file's order."""
        return w_first(poses) if self._is_w_first else poses

    def _compare_observations(self, demo: Any) -> None:
        """Refuse keys or shapes unlike the first demo's, which a trainer goes by.

        Of several datasets, such as a real and a simulated one, only what all have is kept.
        """
        observed = {
            (name, item.shape[1])
            for name, item in demo.get("obs", {}).items()
            if isinstance(item, h5py.Dataset) and item.ndim == 2
        }
        self._observed = self._observed or observed
        differing = sorted(observed ^ self._observed)
        if differing and not self.plan.is_mix:
            listed = ", ".join(f"{name} ({width})" for name, width in differing)
            raise DemoforgeError(
                f"only one of it and the first take has {listed}. "
                "Choose takes that are alike with --take."
            )
        self._unshared.update(name for name, _ in differing)

    def _drop_unshared(self) -> None:
        paths = [f"{group}/{name}" for group in ("obs", "next_obs") for name in self._unshared]
        for demo in self._distinct_demos():
            for path in paths:
                if path in demo:
                    del demo[path]


def _extras(episode: Episode, own: Mapping[str, Array]) -> dict[str, Array]:
    extra = {name: values for name, values in episode.extra.items() if name != OBJECTS}
    if taken := sorted(own.keys() & extra.keys()):
        raise DemoforgeError(f"the format has its own {taken[0]!r}. Take it out of `extra`.")
    return extra


def _is_free(demo: Any, path: str) -> bool:
    """Tell whether an array can be stored at that path within the demo."""
    place = PurePosixPath(path)
    if place.is_absolute() or str(place) != path or path == ACTIONS:
        return False
    parents = (demo.get(str(parent)) for parent in reversed(place.parents[:-1]))
    return not any(isinstance(parent, h5py.Dataset) for parent in parents) and path not in demo


def is_recorded_elsewhere(plan: ExportPlan) -> bool:
    """Tell whether the actions are another tool's, and not ours or those of an export of ours."""
    return plan.recorded and plan.source_format != OUR_FORMAT
