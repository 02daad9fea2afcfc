"""Fetches a dataset with another program."""

import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from demoforge._doctor.catalog import capability
from demoforge._runs.job import OWN_PATIENCE_S, BackgroundJob, own_command, slug
from demoforge._workflows.arguments import PathLike, optional_path, workflow
from demoforge._workflows.sharing.downloaded import readable_in
from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.catalog import new_path
from demoforge_data.dataset.destination import DatasetOutput
from demoforge_data.dataset.metadata import METADATA
from demoforge_data.dataset.own_files import LISTED_FILES, files_to_list
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.files.durable import writing_to
from demoforge_formats.hub.downloaded_files import INCOMING, KIND, land
from demoforge_formats.hub.references import DownloadReference, parse_reference
from demoforge_formats.imports.unread_formats import refuse_unread_format

# Otherwise `hf` also asks PyPI for news of itself.
_ENVIRONMENT = {"HF_HUB_DISABLE_UPDATE_CHECK": "1"}
_STDERR = 2


@dataclass(frozen=True)
class DownloadResult:
    path: Path
    source: str
    status: str
    warnings: list[str]


@workflow
def download(
    source: str,
    *,
    backend: str | None = None,
    name: str | None = None,
    client_args: Sequence[str] = (),
    out: PathLike | None = None,
    force: bool = False,
) -> DownloadResult:
    """Fetch a dataset with hf, ngc or curl, and unpack it if it is an archive.

    The client writes its own progress to standard error.

    Args:
        source: hf://OWNER/NAME, ngc://ORG/NAME or an address.
        backend: hf, ngc or url, where the source does not say.
    """
    wanted = DownloadRequest.of(source, backend, name, client_args, optional_path(out))
    try:
        status = _run(wanted, wanted.output(force))
    except KeyboardInterrupt as error:
        error.add_note("Interrupted. The download is not complete.")
        raise
    dataset, warnings = DatasetReader(wanted.path), []
    if status != "complete":
        warnings.append(f"its maker left it with the status {status}")
    elif not (dataset.take_names() or readable_in(dataset)):
        warnings.append(_why_unreadable(dataset))
    return DownloadResult(wanted.path, wanted.reference.source, status, warnings)


@dataclass(frozen=True)
class DownloadRequest:
    reference: DownloadReference
    name: str
    client_args: Sequence[str]
    path: Path

    @classmethod
    def of(
        cls,
        source: str,
        backend: str | None,
        name: str | None,
        client_args: Sequence[str],
        out: Path | None,
    ) -> Self:
        reference = parse_reference(source, backend)
        name = slug((name or reference.name).replace("_", "-"))
        return cls(reference, name, client_args, (out or new_path(name)).absolute())

    def command(self, folder: Path) -> tuple[str, ...]:
        """Make the client's command line, with its bare name if it is not installed."""
        client = capability("data", self.reference.backend)
        program = client.locate() or next(iter(client.tool.executables), client.name)
        return (str(program), *self.reference.arguments(self.client_args, folder / INCOMING))

    def output(self, force: bool) -> DatasetOutput:
        """Refuse a download that cannot start, or else return where it goes."""
        client = capability("data", self.reference.backend)
        if not client.locate():
            raise DemoforgeError(
                f"No download tool found for backend '{client.name}'. {client.fix()}"
            )
        return DatasetOutput(self.path, force)

    def background_job(self, source: str, force: bool) -> BackgroundJob:
        """Make the tracked run of this download. `source` is as the user gave it."""
        backend, out = self.reference.backend, self.output(force).path
        words = ["--backend", backend, "--name", self.name, "--out", str(out)]
        if force:
            words.append("--force")
        command = own_command("dataset", "download", *words, "--", source, *self.client_args)
        return BackgroundJob(
            self.name, "dataset", command, backend, ready=out / METADATA, patience_s=OWN_PATIENCE_S
        )


def _why_unreadable(download: DatasetReader) -> str:
    try:
        refuse_unread_format(download.path)
    except DemoforgeError as error:
        return str(error).removesuffix(".")
    return "it holds no takes, bag, LeRobot folder or HDF5 file"


def _run(wanted: DownloadRequest, output: DatasetOutput) -> str:
    """Fill the dataset, and return its status."""
    reference, run_id = wanted.reference, os.environ.get("DEMOFORGE_RUN_ID")
    keys = {"name": wanted.name, "source": reference.source, "backend": reference.backend}
    if run_id:
        keys["run_id"] = run_id
    with output.owned("", KIND, "downloading", keys=keys | {LISTED_FILES: []}) as owner:
        folder = owner.dataset.path
        try:
            with writing_to(output.path):
                _fetch(wanted, folder)
                metadata = land(folder, owner.metadata)
        except DemoforgeError as error:
            if not output.replaces and (run_id or _has_files(folder / INCOMING)):
                raise DemoforgeError(f"{error} {folder} is marked as failed.") from None
            # A mistyped address should leave nothing behind to be the `latest` dataset.
            owner.withdraw()
            raise
        # Which files are known without a list depends on the metadata, so that comes first.
        metadata.write(folder)
        owner.close_with(metadata.model_copy(update={LISTED_FILES: files_to_list(owner.dataset)}))
    return metadata.status


def _fetch(wanted: DownloadRequest, folder: Path) -> None:
    # It must start empty: `hf` calls any files that it finds a success if the hub is down.
    (folder / INCOMING).mkdir()
    command, source = wanted.command(folder), wanted.reference.source
    try:
        done = subprocess.run(command, stdout=_STDERR, env=_ENVIRONMENT | os.environ)
    except OSError as error:
        raise DemoforgeError(f"cannot start {command[0]}: {error.strerror}.") from None
    client = Path(command[0]).name
    if done.returncode:
        raise DemoforgeError(
            f"{source} was not downloaded: {client} ended with status {done.returncode}, "
            "for the reason that it gave above."
        )
    if not _has_files(folder / INCOMING):
        raise DemoforgeError(f"{client} brought no data from {source}. Check its arguments.")


def _has_files(folder: Path) -> bool:
    """Say whether the folder holds any data, besides a client's own hidden notes."""
    files = (path for path in folder.rglob("*") if path.relative_to(folder).parts[0][0] != ".")
    return any(path.is_file() and path.stat().st_size for path in files)
