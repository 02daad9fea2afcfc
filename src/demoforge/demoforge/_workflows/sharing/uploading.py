"""Packs the dataset or export that an upload names into a bundle, with its card."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from demoforge._workflows.sharing.downloaded import content_of, refuse_unfinished
from demoforge_core.config.installed_files import expand_home
from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.catalog import find_dataset
from demoforge_data.dataset.credits import PAPERS
from demoforge_data.dataset.metadata import IN_PROGRESS, METADATA
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.files.locks import locked
from demoforge_formats.hub.card import CardContents, write_card
from demoforge_formats.hub.contents import (
    describe_dataset,
    describe_export,
    open_export,
    read_exported,
)
from demoforge_formats.hub.thrown_away import Included
from demoforge_formats.hub.upload_bundle import UploadBundle, pack


@contextmanager
def prepared(
    query: str, repo: str, bags: bool, operators: bool, licence: str, included: Included
) -> Iterator[tuple[UploadBundle, CardContents]]:
    """Pack a dataset or an export, and keep it locked. Nothing goes online here."""
    refuse_unfinished(query)
    path = expand_home(content_of(query))
    export = open_export(path) if query else None
    with ExitStack() as stack:
        if export:
            # Ours have no field for an operator.
            if not (operators or read_exported(path)):
                raise DemoforgeError(
                    f"{path} is another tool's, so --no-operators cannot tell where names are."
                )
            _refuse_rejected_episodes(path, included)
            operators = True
            # A download's README, with its credit and licence, is beside its file.
            home = path.parent if (path.parent / METADATA).exists() and path.is_file() else path
        else:
            dataset = _dataset(query)
            home = path = dataset.path
            stack.enter_context(locked(path))
        try:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="demoforge-")))
            if export:
                bundle = pack(path, folder, bags, operators, included)
                contents = describe_export(export)
            else:
                bundle = pack(dataset, folder, bags, operators, included)
                contents = describe_dataset(dataset, bundle.files)
            write_card(bundle, home, repo, contents, licence)
        except OSError as error:
            raise DemoforgeError(f"{error.filename or path}: {error.strerror}.") from None
        _refuse_empty(path, bundle)
        yield bundle, contents


def describe_withheld(bundle: UploadBundle) -> str:
    """Say what stays because the operator threw it away, and how to send it. It may be nothing."""
    counts = Counter(bundle.kept.withheld.values())
    parts = [f"{count} file(s) of {what}" for what, count in counts.items()]
    if trimmed := bundle.kept.trimmed:
        parts.append(f"what was trimmed off {len(trimmed)} take(s)")
    if not parts:
        return ""
    return f"not sent: {'; '.join(parts)}. See --include-rejected and --include-discarded"


def _refuse_empty(path: Path, bundle: UploadBundle) -> None:
    if not all(
        name == METADATA or PAPERS.fullmatch(name) or name.startswith("assets/")
        for name in bundle.files
    ):
        return
    fix = " Its bags are left out; import them as takes first." if bundle.left_out else ""
    if withheld := describe_withheld(bundle):
        fix = f" These are {withheld}."
    raise DemoforgeError(f"{path} has no data to upload.{fix}")


def _refuse_rejected_episodes(export: Path, included: Included) -> None:
    ours = None if included.rejected else read_exported(export)
    if ours and (count := sum(episode.verdict == "reject" for episode in ours.episodes)):
        raise DemoforgeError(
            f"{export} holds {count} rejected take(s). Export it again without them, "
            "or send them with --include-rejected."
        )


def _dataset(query: str) -> DatasetReader:
    named = DatasetReader(expand_home(query))
    dataset = named if query and named.has_metadata() else find_dataset(query, images=True)
    # Any folder might be named by mistake, and all that is in it would go.
    if not dataset.has_metadata() or dataset.whole() is not dataset:
        raise DemoforgeError(
            f"{query} is not a whole dataset, nor an export. Make one: demoforge dataset import"
        )
    if (status := dataset.metadata().status) in IN_PROGRESS:
        raise DemoforgeError(f"{dataset.path} is still {status}. Wait for it, or stop that.")
    return dataset
