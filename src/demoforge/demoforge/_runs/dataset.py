"""The dataset of a run. The keeper owns it on behalf of a command that knows nothing of that."""

from contextlib import ExitStack, suppress
from datetime import datetime
from typing import Self

from demoforge._runs import record
from demoforge._runs.job import NewDataset
from demoforge_core import __version__
from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.metadata import METADATA, Metadata, Status
from demoforge_data.dataset.owner import locked
from demoforge_data.dataset.reader import Dataset

_THEIRS = "metadata.original.json"


class RunDataset:
    def __init__(self, new: NewDataset, run_id: str) -> None:
        self._path = new.path
        self._stack = ExitStack()
        self._metadata = Metadata(
            name=new.name,
            created=datetime.now().astimezone().replace(microsecond=0),
            kind=new.kind,
            status=new.status,
            task="",
            provenance={"demoforge_version": __version__},
            **(new.details | {"run_id": run_id}),
        )

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(locked(self._path))
            if any(self._path.iterdir()):
                raise DemoforgeError(f"{self._path} exists. Name a new folder.")
            self._metadata.write(self._path)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def withdraw(self) -> None:
        """For a command that never got going, so that its dataset does not become `latest`."""
        with suppress(OSError):
            if [entry.name for entry in self._path.iterdir()] == [METADATA]:
                (self._path / METADATA).unlink()
                self._path.rmdir()

    def close(self, run: record.Status, ended_well: bool) -> None:
        status: Status = "complete" if run == "succeeded" else "failed"
        if run == "stopped":
            closed = ended_well and self._metadata.status == "recording"
            status = "complete" if closed else "interrupted"
        try:
            self._write(status)
        except DemoforgeError as error:
            print(f"Error: {error}")

    def _write(self, status: Status) -> None:
        dataset, file = Dataset(self._path), self._path / METADATA
        with suppress(OSError):
            # The command may have written a file of that name, which is not ours to lose.
            if file.read_text(errors="replace").strip() != self._metadata.model_dump_json(indent=2):
                file.rename(self._path / _THEIRS)
        names = dataset.take_names()
        task = ""
        with suppress(DemoforgeError, IndexError):
            task = dataset.meta(names[0]).task
        update = {"status": status, "task": task, "takes": tuple(map(dataset.summary, names))}
        self._metadata = self._metadata.model_copy(update=update)
        self._metadata.write(self._path)
