"""What robomimic's and Isaac Lab's files share: /data/demo_N, with /mask beside it."""

import json
import zlib
from abc import abstractmethod
from collections import deque
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_data.features.episode import Episode
from demoforge_data.features.frames import Clip
from demoforge_data.features.plan import ExportPlan
from demoforge_data.features.provenance import Provenance
from demoforge_data.features.signals import OBJECTS
from demoforge_data.files.confinement import open_hdf5
from demoforge_data.files.hdf5 import writable_hdf5
from demoforge_formats.exports.base import Exporter

PROVENANCE = "demoforge"
"""An attribute of /data."""
RAW_ACTIONS = "raw_actions"
"""Beside `actions`: the same in our units, before the format's own conventions."""

_GYM = 2
_GZIP_LEVEL = 1
_AHEAD = 16


class Hdf5Exporter(Exporter):
    suffix = ".hdf5"

    def __init__(self, path: Path, plan: ExportPlan, stack: ExitStack) -> None:
        super().__init__(path, plan, stack)
        self._file = stack.enter_context(writable_hdf5(path))
        # In order of creation, since Isaac Lab would otherwise list demo_10 before demo_2.
        self._demos = self._file.create_group("unfinished", track_order=True)
        self._count = 0
        self._observed: set[str] | None = None

    @staticmethod
    def wrote(path: Path) -> bool:
        with suppress(DemoforgeError), open_hdf5(path) as file:
            return PROVENANCE in file["data"].attrs
        return False

    def add(self, episode: Episode) -> None:
        demo = self._demos.create_group(f"demo_{self._count}")
        self._count += 1
        demo.attrs.update(
            num_samples=len(episode), instruction=episode.instruction.replace("\0", "")
        )
        if (success := episode.take.meta.task_success_at_stop) is not None:
            demo.attrs["success"] = success
        own = self._observations(episode)
        extra = {name: values for name, values in episode.extra.items() if name != OBJECTS}
        if episode.objects:
            own["object"] = np.hstack([self._ordered(p) for p in episode.objects.values()])
        own["state"] = episode.state
        if taken := sorted(own.keys() & extra.keys()):
            raise DemoforgeError(f"the format has its own {taken[0]!r}. Take it out of `extra`.")
        observations = own | extra
        self._refuse_other_observations(observations)
        store(demo, {RAW_ACTIONS: episode.action})
        store(demo.create_group("obs"), observations)
        self._complete(demo, episode, observations)

    def finish(self, provenance: Provenance) -> None:
        names = np.array([f"demo_{number}" for number in range(self._count)], dtype="S")
        share = self.plan.settings.valid_share
        count = min(max(round(share * len(names)), 1), len(names) - 1) if share else 0
        # Spread evenly, so that every day and operator is in both.
        valid = np.isin(
            np.arange(len(names)), (np.arange(count) + 0.5) * len(names) // (count or 1)
        )
        self._file["mask/train"], self._file["mask/valid"] = names[~valid], names[valid]
        environment = {"env_name": provenance.task, "type": _GYM, "env_kwargs": {}}
        self._demos.attrs["total"] = sum(episode.length for episode in provenance.episodes)
        self._demos.attrs["env_args"] = json.dumps(environment)
        self._demos.attrs[PROVENANCE] = provenance.model_dump_json()
        self._file.move(self._demos.name, "data")

    @abstractmethod
    def _observations(self, episode: Episode) -> dict[str, Array]:
        """Give the arms' observations, under the format's names."""

    @abstractmethod
    def _complete(self, demo: Any, episode: Episode, observations: Mapping[str, Array]) -> None: ...

    def _ordered(self, poses: Array) -> Array:
        """Put the parts of each pose's quaternion in the format's order."""
        return poses

    def _refuse_other_observations(self, observations: Mapping[str, Array]) -> None:
        """Refuse keys or shapes unlike the first demo's, which a trainer goes by."""
        observed = {f"{name} ({values.shape[1]})" for name, values in observations.items()}
        self._observed = self._observed or observed
        if differing := sorted(observed ^ self._observed):
            raise DemoforgeError(
                f"only one of it and the first take has {', '.join(differing)}. "
                "Choose takes that are alike with --take."
            )


def store(group: Any, arrays: Mapping[str, Array]) -> None:
    for name, values in arrays.items():
        group[name] = values.astype(np.float32)


def store_images(group: Any, name: str, clip: Clip) -> Any:
    if name in group:
        raise DemoforgeError(f"{name!r} names a camera and a signal. Rename the camera.")
    shape = (*reversed(clip.view.size), 3)
    images = group.create_dataset(
        name,
        (len(clip.frames), *shape),
        np.uint8,
        chunks=(1, *shape),
        compression="gzip",
        compression_opts=_GZIP_LEVEL,
    )
    # h5py would compress on one core, and that is nearly all of the work.
    pending: deque[Future[bytes]] = deque()
    with ThreadPoolExecutor() as threads:
        for row, image in enumerate(clip.images()):
            pending.append(threads.submit(zlib.compress, image.data, _GZIP_LEVEL))
            while pending and (len(pending) > _AHEAD or row == len(images) - 1):
                place = (row + 1 - len(pending), 0, 0, 0)
                images.id.write_direct_chunk(place, pending.popleft().result())
    return images


def after_action(values: Array) -> Array:
    """Give each row's successor. The last row, which has none, is repeated."""
    return np.concatenate([values[1:], values[-1:]])
