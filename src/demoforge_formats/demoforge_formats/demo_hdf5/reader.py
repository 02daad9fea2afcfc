"""A file of `data/demo_N` groups."""

import json
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import h5py
import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import load_json
from demoforge_data.dataset.foreign import TakeSource
from demoforge_data.files.confinement import UnreadableError, open_array
from demoforge_data.take.contents import Take
from demoforge_data.take.meta import parse_versioned
from demoforge_data.video.h264 import Image
from demoforge_formats.base import QuaternionOrder, ReadOptions
from demoforge_formats.demo_hdf5.demo import DemoArrays, stored_images
from demoforge_formats.demo_hdf5.details import plain_attributes
from demoforge_formats.demo_hdf5.streams import DemoSteps
from demoforge_formats.demo_hdf5.writer import PROVENANCE
from demoforge_formats.imports.own_export import ExportProvenance
from demoforge_formats.imports.steps import numbering_gaps, trailing_number

ROBOSUITE = 1
"""The `type` of its environments."""

_USUAL_HZ = 20.0
_OWN_ATTRIBUTES = ("total", "env_args", PROVENANCE, "action_offset", "action_scale")
"""Of /data. An export writes them anew."""
_DAMAGED = (
    OSError,
    LookupError,
    ValueError,
    TypeError,
    AttributeError,
    RuntimeError,
    ArithmeticError,
)


def read_environment(file: Any) -> dict[str, Any] | None:
    """Return a file's `env_args`, or None if it has no `data` group."""
    if not isinstance(file.get("data"), h5py.Group):
        return None
    attributes = file["data"].attrs
    # As robosuite's own recorder writes it, before robomimic has converted the file.
    if "env_args" not in attributes and "env_info" in attributes:
        settings = load_json(attributes["env_info"], "env_info")
        name = plain_attributes(attributes, but=()).get("env", "")
        return {"env_name": name, "type": ROBOSUITE, "env_kwargs": settings}
    return load_json(attributes.get("env_args", "{}"), "env_args") or {}


class DemoFile(TakeSource):
    """Reads the demos. A subclass says where its tool keeps what."""

    annotations: ClassVar[str]
    """The folder of a demo's annotations for generation."""

    def __init__(
        self,
        path: Path,
        file: Any,
        environment: dict[str, Any],
        options: ReadOptions,
        order: QuaternionOrder,
    ) -> None:
        self.path = path
        self._total = file["data"].attrs.get("total")
        self._beside = {f"/{name}" for name in file if name not in ("data", "mask")}
        self._environment = environment
        self._env_name = str(environment.get("env_name") or "")
        self._attributes = plain_attributes(file["data"].attrs, but=_OWN_ATTRIBUTES)
        self._order = options.quaternions or order
        text = file["data"].attrs.get(PROVENANCE)
        self._ours = parse_versioned(ExportProvenance, text, PROVENANCE) if text else None
        self._definition = self._ours.definition if self._ours else None
        self._stated_hz = options.rate_hz or (
            self._definition.rate_hz if self._definition else _rate(environment)
        )
        self._names = sorted(file["data"], key=lambda name: (trailing_number(name), name))
        masks = file.get("mask", {})
        self._masks = {
            name: set(np.ravel(h5py.Dataset(open_array(masks, name))[()]).astype(str).tolist())
            for name in masks
        }

    def take_names(self) -> list[str]:
        return list(self._names)

    def read(self, name: str) -> Take:
        with self._demo(name) as demo:
            reader = DemoSteps(demo, self._stated_hz or _USUAL_HZ)
            is_ours = self._ours and reader.add_our_arms(self._ours, trailing_number(name))
            if is_ours:
                self._place_our_arms(reader)
            else:
                self._add_arms(reader)
            self._add_objects(reader)
            reader.add_the_rest(self.annotations)
            masks = tuple(mask for mask, names in self._masks.items() if name in names)
            attributes = plain_attributes(demo.attributes, but=("num_samples", PROVENANCE))
            reader.keep_details(
                quaternions=self._order,
                environment=self._environment,
                file_attributes=self._attributes,
                attributes=attributes,
                masks=masks if self._masks else None,
            )
            said = self._said(name, len(reader.steps.t), attributes, masks)
            said["simulated"] = said.get("simulated") or (not is_ours and self._is_simulated())
            return reader.steps.take(name, self.path, **said)

    def frames(self, name: str, camera: str) -> Iterator[Image]:
        with self._demo(name) as demo:
            yield from stored_images(demo.cameras[camera])

    def provenance(self) -> dict[str, str]:
        return {"env_args": json.dumps(self._environment)}

    def issues(self) -> list[str]:
        found = [
            f"mask/{mask} lists {min(absent)}, which is not in data."
            for mask, names in self._masks.items()
            if (absent := names - set(self._names))
        ]
        return ([] if self._names else ["It has no demos."]) + self._survey[0] + found

    def warnings(self) -> list[str]:
        found = numbering_gaps("demo_", [trailing_number(name) for name in self._names])
        if not self._stated_hz:
            found.append(
                f"It states no rate, so {_USUAL_HZ:g} Hz is assumed. Import has --rate-hz."
            )
        if left_out := self._survey[1]:
            found.append(f"A take has no place for: {', '.join(sorted(left_out))}.")
        return found

    def details(self) -> dict[str, object]:
        return {
            "env_name": self._env_name,
            "rate_hz": self._stated_hz or _USUAL_HZ,
            "quaternions": self._order,
            "masks": {mask: len(names) for mask, names in self._masks.items()},
        }

    @abstractmethod
    def _add_arms(self, reader: DemoSteps) -> None:
        """Add the arms, with their units, and keep the actions."""

    @abstractmethod
    def _add_objects(self, reader: DemoSteps) -> None: ...

    def _place_our_arms(self, reader: DemoSteps) -> None:
        """Say where the arms of an export of ours stand, if only the format's arrays tell."""

    def _is_simulated(self) -> bool:
        return True

    def _instruction(self, attributes: dict[str, Any]) -> str:
        return str(attributes.get("instruction", ""))

    def _said(
        self, name: str, length: int, attributes: dict[str, Any], masks: tuple[str, ...]
    ) -> dict[str, Any]:
        """Give the fields of a take's meta that the file states."""
        said = self._ours.said(trailing_number(name), length) if self._ours else {}
        said.setdefault("task", self._env_name)
        said["instruction"] = self._instruction(attributes)
        if "success" in attributes:
            said["task_success_at_stop"] = bool(attributes["success"])
        if "seed" in attributes:
            said["layout_seed"] = int(attributes["seed"])
        if masks:
            notes = (said.get("notes"), f"masks: {', '.join(masks)}")
            said["notes"] = "; ".join(filter(None, notes))
        return said

    @cached_property
    def _survey(self) -> tuple[list[str], set[str]]:
        """Find the counts that are wrong, and what `read` leaves out."""
        wrong, lengths, left_out = [], [], set(self._beside)
        for name in self._names:
            # `read` reports a demo that cannot be read.
            with suppress(DemoforgeError), self._demo(name) as demo:
                left_out.update(demo.left_out)
                others = set(demo.attributes) - set(plain_attributes(demo.attributes, but=()))
                left_out.update(f"the attribute {key}" for key in others)
                rows = demo.rows()
                lengths.append(count := next(iter(rows.values()), 0))
                rows["num_samples"] = int(demo.attributes.get("num_samples", count))
                if odd := [f"{path} {n}" for path, n in rows.items() if n != count]:
                    wrong.append(f"{name} has {count} steps, but {', '.join(odd)}.")
        total = sum(lengths) if self._total is None else self._total
        if len(lengths) == len(self._names) and not np.array_equal(total, sum(lengths)):
            wrong.insert(0, f"total says {total} steps, but the demos have {sum(lengths)}.")
        return wrong, left_out

    @contextmanager
    def _demo(self, name: str) -> Iterator[DemoArrays]:
        try:
            # Not `open_hdf5` again, which looks at every link of every demo.
            with h5py.File(self.path, "r") as file:
                yield DemoArrays(file["data"][name], self._order)
        except DemoforgeError as error:
            raise UnreadableError(self.path, f"{name}: {error}") from None
        except _DAMAGED as error:
            raise UnreadableError(self.path, f"{name}: damaged ({error}).") from None


def _rate(environment: dict[str, Any]) -> float | None:
    rate_hz = 0.0
    with suppress(*_DAMAGED):
        rate_hz = float(environment["env_kwargs"]["control_freq"])
    with suppress(*_DAMAGED):
        simulation = environment["sim_args"]
        rate_hz = round(1 / (float(simulation["dt"]) * int(simulation["decimation"])), 6)
    return rate_hz if 0.01 <= rate_hz <= 10_000 else None
