"""The dataset of a run. The keeper owns it on behalf of a command that knows nothing of that."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from demoforge._runs import record
from demoforge._runs.job import NewDataset
from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.destination import DatasetOutput
from demoforge_data.dataset.metadata import METADATA, Status
from demoforge_data.dataset.own_files import LISTED_FILES, files_to_list
from demoforge_data.dataset.owner import DatasetOwner

_THEIRS = "metadata.original.json"


class RunDataset:
    def __init__(self, output: DatasetOutput, owner: DatasetOwner) -> None:
        self._output, self._owner = output, owner

    def withdraw(self) -> None:
        """Remove the dataset of a command that never got going, if it is still empty."""
        with suppress(OSError):
            if [entry.name for entry in self._owner.dataset.path.iterdir()] == [METADATA]:
                self._output.leave_unfinished()
                self._owner.withdraw()

    def close(self, run: record.Status, ended_well: bool) -> None:
        status: Status = "complete" if run == "succeeded" else "failed"
        if run == "stopped":
            closed = ended_well and self._owner.metadata.status == "recording"
            status = "complete" if closed else "interrupted"
        output = self._output
        if status != "complete" and output.replaces:
            output.leave_unfinished()
            print(f"{output.path} stays as it was. What this run made is in {output.location}")
        self._describe_contents()
        self._owner.close(status)

    def _describe_contents(self) -> None:
        owner, dataset = self._owner, self._owner.dataset
        file = dataset.path / METADATA
        with suppress(OSError):
            # The command may have written a file of that name, which is not ours to lose.
            if file.read_text(errors="replace").strip() != owner.metadata.model_dump_json(indent=2):
                file.rename(dataset.path / _THEIRS)
        task = ""
        with suppress(DemoforgeError, IndexError):
            task = dataset.meta(dataset.take_names()[0]).task
        owner.declare(task=task)
        owner.declare(**{LISTED_FILES: files_to_list(dataset)})


@contextmanager
def run_dataset(new: NewDataset, run_id: str) -> Iterator[RunDataset]:
    output = DatasetOutput(new.path, new.force)
    keys = new.details | {"name": new.name, "run_id": run_id}
    with output.owned("", new.kind, new.status, keys=keys) as owner:
        yield RunDataset(output, owner)
