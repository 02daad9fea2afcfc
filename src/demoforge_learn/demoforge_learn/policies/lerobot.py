"""A policy folder that `lerobot-train` wrote. It runs in a process of its own."""

import os
import subprocess
import sys
import tempfile
import weakref
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from demoforge_core.config.base import parse
from demoforge_core.config.installed_files import expand_home
from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import load_json
from demoforge_data.features.observations import Observation
from demoforge_data.files.confinement import confined
from demoforge_data.take.meta import Record
from demoforge_learn.policies import lerobot_host
from demoforge_learn.policies.base import PolicyCandidate, TrainingData
from demoforge_learn.policies.statistics import Statistics, read_statistics

_CONFIG = "config.json"
_NORMALIZER = "normalizer_processor"
_BELOW = ("", "pretrained_model", "checkpoints/last/pretrained_model")
# The workspace's and ROS's libraries would shadow those of another environment.
_OURS = ("PYTHONPATH", "LD_LIBRARY_PATH")


class _Feature(Record):
    type: str
    shape: tuple[int, ...]


class _Config(Record):
    input_features: dict[str, _Feature]
    output_features: dict[str, _Feature]


def find_lerobot_folder(path: Path) -> Path | None:
    """Find the policy's folder at `path`, which may also be a whole run or a checkpoint."""
    folders = (path / below for below in _BELOW)
    return next((folder for folder in folders if (folder / _CONFIG).is_file()), None)


def open_lerobot(folder: Path, python: str | None) -> PolicyCandidate:
    config = parse(_Config, _json(folder, _CONFIG), str(folder / _CONFIG))
    statistics: Statistics = {}
    for file in sorted(folder.glob("*processor.json")):
        content = _json(folder, file.name)
        steps = content.get("steps", ()) if isinstance(content, dict) else ()
        if any(isinstance(step, dict) and "registry_name" not in step for step in steps):
            raise DemoforgeError(
                f"{file} names a class to import, and a checkpoint may run no code."
            )
        for step in steps:
            if isinstance(step, dict) and step["registry_name"] == _NORMALIZER:
                statistics = _kept_statistics(folder, step)
    shapes = {
        key: (*feature.shape[1:], *feature.shape[:1]) if feature.type == "VISUAL" else feature.shape
        for key, feature in (config.input_features | config.output_features).items()
    }
    load = partial(LeRobotPolicy, folder.resolve(), python, tuple(config.input_features))
    training = TrainingData(folder, _training_root(folder), statistics)
    return PolicyCandidate("lerobot", load, shapes=shapes, training=training)


class LeRobotPolicy:
    def __init__(self, folder: Path, python: str | None, keys: tuple[str, ...]) -> None:
        self._folder, self._keys, self.instruction = folder, keys, ""
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the process)
        environment = {k: v for k, v in os.environ.items() if not (python and k in _OURS)}
        program = str(expand_home(python or sys.executable))
        command = [program, "-P", lerobot_host.__file__, str(folder)]
        try:
            self._host: Any = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                env=environment | {"HF_HUB_OFFLINE": "1"},
            )
        except OSError as error:
            raise DemoforgeError(f"--python {python}: {error.strerror}.") from None
        weakref.finalize(self, _end, self._host, self._log)
        self._reply()

    def reset(self) -> None:
        self._send({})

    def __call__(self, observation: Observation) -> ArrayLike:
        self._send({key: observation[key] for key in self._keys} | {"task": self.instruction})
        action: ArrayLike = self._reply()["action"]
        return action

    def _send(self, arrays: dict[str, Any]) -> None:
        with suppress(BrokenPipeError):  # The reply that does not come says why.
            lerobot_host.send(self._host.stdin, arrays)

    def _reply(self) -> dict[str, Any]:
        if (reply := lerobot_host.receive(self._host.stdout)) is not None:
            return reply
        status = self._host.wait()
        self._log.seek(0)
        last = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
        if status == lerobot_host.MISSING_MODULE:
            last += ". Install it (pip install lerobot), or name a Python that has it with --python"
        raise DemoforgeError(f"LeRobot cannot run {self._folder}: {last or f'exit {status}'}.")


def _end(host: Any, log: Any) -> None:
    host.kill()
    host.communicate()
    log.close()


def _json(folder: Path, name: str) -> Any:
    try:
        return load_json(confined(folder, name).read_bytes(), str(folder / name))
    except OSError as error:
        raise DemoforgeError(f"{folder / name}: {error.strerror}.") from None


def _kept_statistics(folder: Path, step: dict[str, Any]) -> Statistics:
    name = step.get("state_file")
    return read_statistics(confined(folder, name)) if isinstance(name, str) else {}


def _training_root(folder: Path) -> Path | None:
    with suppress(DemoforgeError, LookupError, TypeError):
        return Path(_json(folder, "train_config.json")["dataset"]["root"])
    return None
