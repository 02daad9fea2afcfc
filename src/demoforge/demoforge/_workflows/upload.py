"""Puts a dataset or an export on Hugging Face."""

import re
from dataclasses import dataclass

from demoforge._workflows.arguments import PathLike, workflow
from demoforge._workflows.sharing.uploading import describe_withheld, prepared
from demoforge._workflows.usage import UsageError
from demoforge_formats.hub import client as hub
from demoforge_formats.hub.references import hub_repository
from demoforge_formats.hub.thrown_away import Included


@dataclass(frozen=True)
class UploadResult:
    repo: str
    url: str
    private: bool
    tag: str | None
    """The version of a LeRobot export."""
    files: list[str]
    skipped: list[str]
    warnings: list[str]


@workflow
def upload(
    target: str,
    dataset: PathLike = "latest",
    *,
    public: bool = False,
    bags: bool = True,
    operators: bool = True,
    include_rejected: bool = False,
    include_discarded: bool = False,
    license: str = "",
    force: bool = False,
) -> UploadResult:
    """Upload a dataset or an export to hf://OWNER/NAME, with a card. It is private unless `public`.

    Nothing that the operator threw away is sent, unless it is included.

    Args:
        operators: Whether operators' names may go. Without them, bags and reports stay too.
        include_rejected: Send rejected takes too.
        include_discarded: Send trimmed-off parts too, and bags that hold what is no take.
        license: For the card, such as cc-by-4.0.
        force: Replace an earlier upload.
    """
    if not re.fullmatch(r"[a-z0-9.+-]*", license):
        raise UsageError(f"--license {license!r} is not an id such as cc-by-4.0 or mit.")
    repo = hub_repository(target)
    hub.check_installed()
    included = Included(include_rejected, include_discarded)
    with prepared(str(dataset), repo, bags, operators, license, included) as (bundle, contents):
        try:
            done = hub.push(bundle, repo, contents.lerobot_version, public, force)
        except KeyboardInterrupt as error:
            error.add_note("Interrupted. The upload is not complete: run it again with --force.")
            raise
    withheld = describe_withheld(bundle)
    warnings = [withheld] if withheld else []
    if public and done.private:
        warnings.append("the repository was private and stays so. Change that in its settings")
    if done.replaced and (withheld or not (bags and operators)):
        warnings.append("the repository's history still holds whatever was uploaded before")
    tag = contents.lerobot_version or None
    return UploadResult(repo, done.url, done.private, tag, bundle.files, bundle.left_out, warnings)
