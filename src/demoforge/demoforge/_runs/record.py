"""A run's folder: `run.json`, which only its keeper writes, and its log."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict

from demoforge._runs.process import Process
from demoforge_core.config.base import parse
from demoforge_core.config.user_settings import load_settings
from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import load_json
from demoforge_data.files.durable import write_whole

RECORD = "run.json"
LOG = "run.log"
STOP_REQUEST = "stop"

Status = Literal["running", "succeeded", "failed", "stopped", "interrupted"]

_LATEST = ("latest", "last", "newest")


class Run(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str
    name: str
    kind: str
    backend: str
    status: Status = "running"
    exit_status: int | None = None
    """Negative for a signal. Unknown if the keeper did not live to see it."""
    created: AwareDatetime
    ended: AwareDatetime | None = None
    command: tuple[str, ...]
    cwd: str
    dataset: str | None = None
    versions: dict[str, str]
    patience_s: float
    process: Process
    keeper: Process

    def write(self, folder: Path) -> None:
        # pydantic's own JSON refuses arguments that are not UTF-8.
        text = json.dumps(self.model_dump(), indent=2, default=lambda time: time.isoformat())
        write_whole(folder / RECORD, f"{text}\n".encode())


def runs_folder() -> Path:
    return load_settings().paths.runs.absolute()


def read_run(folder: Path) -> Run:
    """Read a run with its true status: a record that says `running` may be from before a crash."""
    run = _stored(folder)
    if run.status != "running" or run.keeper.is_running() or run.process.group_is_running():
        return run
    # The keeper may have written its last word since.
    if (run := _stored(folder)).status != "running":
        return run
    asked = (folder / STOP_REQUEST).exists()
    return run.model_copy(update={"status": "stopped" if asked else "interrupted"})


def list_runs() -> list[Run]:
    """List the runs, newest first. A damaged record hides no other."""
    runs = []
    for folder in _folders():
        with suppress(DemoforgeError):
            runs.append(read_run(folder))
    return sorted(runs, key=lambda run: run.created, reverse=True)


def find_run(query: str) -> Path:
    """Find the folder of a run, by its id, a unique prefix or name, or `latest`."""
    if exact := [folder for folder in _folders() if folder.name == query]:
        return exact[0]
    runs = list_runs()
    matches = [run for run in runs if query and (run.id.startswith(query) or run.name == query)]
    if query in _LATEST:
        matches = runs[:1]
    if len(matches) == 1:
        return runs_folder() / matches[0].id
    ids = ", ".join(run.id for run in (matches or runs)[:10])
    hint = f"{'It could be' if matches else 'There are'}: {ids}." if ids else "There are none."
    raise DemoforgeError(f"No run matching {query!r}. {hint}")


def status_of(run_id: str) -> str:
    """Return a run's status, or `unknown` if it was another machine's or has been removed."""
    with suppress(DemoforgeError, StopIteration):
        return read_run(next(folder for folder in _folders() if folder.name == run_id)).status
    return "unknown"


def _folders() -> list[Path]:
    base = runs_folder()
    try:
        return [file.parent for file in base.glob(f"*/{RECORD}")]
    except OSError as error:
        raise DemoforgeError(f"{base}: {error.strerror}. Set another as paths.runs.") from None


def _stored(folder: Path) -> Run:
    file = folder / RECORD
    try:
        run = parse(Run, load_json(file.read_bytes(), str(file)), str(file))
    except OSError as error:
        raise DemoforgeError(f"{file}: {error.strerror}.") from None
    return run.model_copy(update={"id": folder.name})
