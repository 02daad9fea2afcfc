"""A trained policy on disk: JSON and plain arrays, so that loading it can run no code."""

import importlib.util
import zipfile
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import field_validator

from demoforge_core.config.installed_files import built_in_configs
from demoforge_core.errors import DemoforgeError
from demoforge_core.task.subtasks import Subtask
from demoforge_data.files.confinement import confined
from demoforge_data.files.durable import staged, write_whole
from demoforge_data.files.output_kind import FileTest, OutputKind
from demoforge_data.take.meta import FORMAT_VERSION, Record, parse_versioned
from demoforge_learn.env.interface import PolicyInterface
from demoforge_learn.training.recipes import Recipe
from demoforge_learn.vision.knowledge import TaskKnowledge

DESCRIPTION = "policy.json"
_ARRAYS = "arrays.npz"
_MAX_BYTES = 2**30

Weights = dict[str, NDArray[Any]]


class CheckpointDescription(Record):
    format_version: int = FORMAT_VERSION
    task: str
    robot: str = ""
    task_is_built_in: bool = True
    """If not, its name does not find it: an edited copy may have kept a built-in one's."""
    dataset: str
    takes: int
    data_sha256: str
    layout_seeds: tuple[int, ...]
    """Those of the training takes, which an evaluation must not use."""
    longest_take_s: float = 0.0
    layout: str = ""
    subtasks: dict[str, tuple[Subtask, ...]] = {}
    """Both are of its first take."""
    data: dict[str, float | None] = {}
    """The datasets that it learnt from, by their paths from its own folder, with their shares."""
    interface: PolicyInterface
    recipe: Recipe
    knowledge: TaskKnowledge | None = None
    """Of a policy that sees, like the rest."""
    render: str = ""
    """The render config that varied its frames, as it was named."""

    def trusted_render(self) -> str:
        """Give its render config if that is built in. A file may run code, so must be named."""
        if self.render and self.render not in built_in_configs("render"):
            raise DemoforgeError(
                f"the policy learnt with the render config {self.render}, and a policy may run no "
                "code. If you trust it, give --render-config again."
            )
        return self.render

    def sees_as(self, other: Self) -> bool:
        """Tell whether the inputs and outputs of two policies' networks mean the same."""

        def meaning(each: Self) -> object:
            interface = each.interface
            instructions = each.knowledge.instructions if each.knowledge else ()
            return (
                interface.columns(),
                interface.definition.action_names(),
                interface.views,
                instructions,
            )

        return meaning(self) == meaning(other)

    @field_validator("recipe", mode="before")
    @classmethod
    def _keeps_how_it_acted(cls, recipe: object) -> object:
        """A stored recipe that does not say `smooth` is of a policy that never did."""
        return {"smooth": False} | recipe if isinstance(recipe, dict) else recipe


class PolicyKind(OutputKind):
    noun = "a policy"
    usable_unfinished = True
    markers: tuple[str, ...] = (DESCRIPTION,)

    def recognises(self, path: Path) -> bool:
        with suppress(DemoforgeError, OSError):
            parse_versioned(
                CheckpointDescription, confined(path, DESCRIPTION).read_bytes(), DESCRIPTION
            )
            return True
        return False

    def own_files(self, folder: Path) -> FileTest:
        return lambda file: file in (DESCRIPTION, _ARRAYS)


def require_torch(what: str) -> None:
    if not importlib.util.find_spec("torch"):
        raise DemoforgeError(f"{what} needs PyTorch: pip install 'demoforge[train]'")


def all_finite(arrays: Weights) -> bool:
    return all(np.isfinite(values).all() for values in arrays.values())


@dataclass(frozen=True)
class Checkpoint:
    description: CheckpointDescription
    arrays: Weights
    """The weights, the data's scales, the optimiser's state, and the step that they are of."""

    @property
    def step(self) -> int:
        return int(self.arrays["step"])

    @classmethod
    def load(cls, folder: Path) -> Self:
        path = confined(folder, DESCRIPTION)
        try:
            description = parse_versioned(CheckpointDescription, path.read_bytes(), str(path))
            with zipfile.ZipFile(path := confined(folder, _ARRAYS)) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > _MAX_BYTES:
                    raise DemoforgeError(f"{path}: larger than the limit of 1 GiB.")
            with np.load(path, allow_pickle=False) as file:
                arrays = dict(file)
            if int(arrays["step"]) < 0 or not all_finite(arrays):
                raise ValueError("a negative step, or numbers that are not finite")
        except OSError as error:
            raise DemoforgeError(f"{path}: {error.strerror or error}.") from None
        except (
            ValueError,
            KeyError,
            TypeError,
            EOFError,
            MemoryError,
            RuntimeError,
            zlib.error,
            zipfile.BadZipFile,
        ) as error:
            raise DemoforgeError(f"{path}: not a checkpoint's arrays ({error}).") from None
        return cls(description, arrays)

    def save(self, folder: Path) -> None:
        """Write it. All that changes in a run is in one file, so a kill leaves it whole."""
        with staged(folder / _ARRAYS) as partial, partial.open("wb") as file:
            np.savez(file, **self.arrays)  # type: ignore[arg-type]
        write_whole(folder / DESCRIPTION, self.description.model_dump_json(indent=2).encode())
