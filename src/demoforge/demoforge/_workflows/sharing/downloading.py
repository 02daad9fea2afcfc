"""Runs a download client as the owner of a new dataset, whose status stays true."""

import os
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from demoforge._doctor.catalog import capability
from demoforge_core import __version__
from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.metadata import METADATA, Metadata
from demoforge_data.dataset.owner import clear_destination, locked
from demoforge_data.dataset.reader import Dataset
from demoforge_data.files.durable import PARTIAL, remove
from demoforge_formats.hub.downloaded_files import INCOMING, KIND, land
from demoforge_formats.hub.references import Reference

# Otherwise `hf` also asks PyPI for news of itself.
_ENVIRONMENT = {"HF_HUB_DISABLE_UPDATE_CHECK": "1"}
_STDERR = 2


@dataclass(frozen=True)
class Download:
    reference: Reference
    name: str
    extra: Sequence[str] = ()

    def command(self, out: Path) -> tuple[str, ...]:
        """With the client's bare name if it is not installed."""
        client = capability("data", self.reference.backend)
        program = client.locate() or next(iter(client.tool.executables), client.name)
        return (str(program), *self.reference.arguments(self.extra, out / INCOMING))

    def check(self, out: Path, force: bool) -> None:
        client = capability("data", self.reference.backend)
        if not client.locate():
            raise DemoforgeError(
                f"No download tool found for backend '{client.name}'. {client.fix()}"
            )
        try:
            if force and (out / METADATA).exists():
                with locked(out):
                    Dataset(out).metadata()
            else:
                clear_destination(out, force)
        except OSError as error:
            raise DemoforgeError(f"{out}: cannot be written ({error.strerror}).") from None

    def run(self, out: Path, force: bool) -> Metadata:
        """A dataset that `force` replaces stays until the new one is whole."""
        try:
            if not (force and (out / METADATA).exists()):
                return self._fill(out, keep_failure=True)
            out = out.resolve()
            with tempfile.TemporaryDirectory(PARTIAL, ".", out.parent) as aside:
                metadata = self._fill(new := Path(aside, out.name), keep_failure=False)
                clear_destination(out, force=True)
                new.replace(out)
            return metadata
        except OSError as error:
            raise DemoforgeError(f"{out}: not written ({error.strerror}).") from None

    def _fill(self, out: Path, keep_failure: bool) -> Metadata:
        run_id, existed = os.environ.get("DEMOFORGE_RUN_ID"), out.exists()
        now = datetime.now().astimezone().replace(microsecond=0)
        metadata = Metadata.model_validate(
            {"name": self.name, "created": now, "kind": KIND, "task": ""}
            | {"status": "downloading", "provenance": {"demoforge_version": __version__}}
            | {"source": self.reference.source, "backend": self.reference.backend}
            | ({"run_id": run_id} if run_id else {})
        )
        with locked(out):
            if any(out.iterdir()):
                raise DemoforgeError(f"{out} exists. Name a new folder.")
            metadata.write(out)
            try:
                self._fetch(out)
                metadata = land(out, metadata)
            except KeyboardInterrupt:
                metadata.model_copy(update={"status": "interrupted"}).write(out)
                raise
            except (DemoforgeError, OSError) as error:
                # A mistyped address should leave nothing behind to be the `latest` dataset.
                if keep_failure and (run_id or _has_files(out / INCOMING)):
                    metadata.model_copy(update={"status": "failed"}).write(out)
                    raise DemoforgeError(f"{error} {out} is marked as failed.") from None
                for path in out.iterdir() if existed else [out]:
                    remove(path)
                raise
            metadata.write(out)
        return metadata

    def _fetch(self, out: Path) -> None:
        # It must start empty: `hf` calls any files that it finds a success if the hub is down.
        (out / INCOMING).mkdir()
        command, source = self.command(out), self.reference.source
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
        if not _has_files(out / INCOMING):
            raise DemoforgeError(f"{client} brought no data from {source}. Check its arguments.")


def _has_files(folder: Path) -> bool:
    """Besides a client's own notes."""
    files = (path for path in folder.rglob("*") if path.relative_to(folder).parts[0][0] != ".")
    return any(path.is_file() and path.stat().st_size for path in files)
