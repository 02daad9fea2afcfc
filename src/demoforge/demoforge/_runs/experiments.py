"""An experiment file: a user's own script, and how to run it."""

import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from demoforge._doctor.catalog import capability, isaac_sim_folder
from demoforge._runs.job import BackgroundJob
from demoforge_core.config.base import Config, ConfigPath, load_config
from demoforge_core.config.installed_files import expand_home
from demoforge_core.errors import ConfigError, DemoforgeError

DATASET_VARIABLE = "DEMOFORGE_DATASET_DIR"

_Word = Annotated[str, Field(pattern=r"^[^\x00]*$")]
_Variable = Annotated[str, Field(pattern=r"^[^\x00=]+$")]
_Script = Literal["script", "evaluate_script"]


class _File(Config):
    name: str = ""
    description: str = ""
    backend: Literal["python", "sim", "lab"] = "python"
    python: _Word = ""
    script: ConfigPath | None = None
    args: tuple[_Word, ...] = ()
    evaluate_script: ConfigPath | None = None
    evaluate_args: tuple[_Word, ...] = ()
    env: dict[_Variable, _Word] = {}
    cwd: ConfigPath | None = None
    headless: bool = False

    @model_validator(mode="after")
    def _names_a_script(self) -> Self:
        if not (self.script or self.evaluate_script):
            raise ValueError("an experiment needs a 'script', such as train.py.")
        return self


class Experiment:
    def __init__(self, path: str) -> None:
        self._file = load_config(_File, "experiment", Path(path))
        self.path = expand_home(path).absolute()
        self.name = self._file.name or self.path.stem
        self.backend = self._file.backend

    def job(
        self, kind: str, words: Sequence[str], name: str | None = None, key: _Script = "script"
    ) -> BackgroundJob:
        """Make the job that runs a script. `words` follow the file's own arguments."""
        file = self._file
        script, own = getattr(file, key), file.args if key == "script" else file.evaluate_args
        if script is None:
            raise ConfigError(f"{self.path}, {key}: is missing. Name the script to run.")
        cwd = file.cwd or self.path.parent
        # pathlib raises for a name that is too long.
        if not os.path.isfile(script):  # noqa: PTH113
            raise ConfigError(f"{self.path}, {key}: no file {script}. It starts at this folder.")
        if not os.path.isdir(cwd):  # noqa: PTH112
            raise ConfigError(f"{self.path}, cwd: no folder {cwd}.")
        headless = ("--headless",) if file.headless else ()
        command = (*self._launcher(script), str(script), *own, *words, *headless)
        return BackgroundJob(name or self.name, kind, command, self.backend, cwd, dict(file.env))

    def _launcher(self, script: Path) -> tuple[str, ...]:
        if python := self._file.python:
            place = self.path.parent / expand_home(python) if "/" in python else python
            if not (found := shutil.which(place)):
                raise ConfigError(f"{self.path}, python: no program {place}.")
            return (str(found),)
        if script.suffix.lower() == ".py":
            return _PYTHONS[self.backend]()
        if not os.access(script, os.X_OK):
            raise ConfigError(f"{script} is neither Python nor executable. Run: chmod +x on it.")
        return ()


def require_replicator() -> Path:
    replicator = capability("sdg", "replicator")
    if found := replicator.locate():
        return found
    raise DemoforgeError(
        f"Isaac Sim Replicator was not found ({replicator.targets()}). {replicator.fix()}"
    )


def _isaac_sim_python() -> tuple[str, ...]:
    replicator = capability("sdg", "replicator").locate()
    if not (folder := isaac_sim_folder() or (replicator and replicator.parent.parent)):
        raise DemoforgeError(
            "Isaac Sim was not found, and the experiment says `backend: sim`. Install it, or name "
            "its folder with `demoforge config set paths.isaac_sim DIR`."
        )
    # Installed with pip, it has no launcher.
    return (str(shutil.which(folder / "python.sh") or sys.executable),)


def _isaac_lab_python() -> tuple[str, ...]:
    if not (found := shutil.which("isaaclab.sh", path=os.environ.get("ISAACLAB_PATH"))):
        raise DemoforgeError(
            "isaaclab.sh was not found, and the experiment says `backend: lab`. Install Isaac Lab "
            "and set ISAACLAB_PATH to its folder, or name its interpreter as `python`."
        )
    return (str(Path(found).absolute()), "-p")


_PYTHONS = {"python": lambda: (sys.executable,), "sim": _isaac_sim_python, "lab": _isaac_lab_python}
