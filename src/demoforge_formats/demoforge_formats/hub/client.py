"""Puts a bundle into a dataset repository on Hugging Face, by its own client library."""

from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec

from demoforge_core.errors import DemoforgeError
from demoforge_formats.hub.upload_bundle import README, UploadBundle

_TYPE = "dataset"
_OF_ANY_REPOSITORY = {README, ".gitattributes"}


@dataclass(frozen=True)
class UploadedRepository:
    url: str
    private: bool
    replaced: bool


def check_installed() -> None:
    if not find_spec("huggingface_hub"):
        raise DemoforgeError("uploading needs the `hub` extra: pip install 'demoforge[hub]'")


def push(
    bundle: UploadBundle, repo: str, tag: str, public: bool, force: bool
) -> UploadedRepository:
    """Upload a bundle to a repository, which is created if need be.

    An existing repository keeps its visibility: its history is not ours to publish.
    """
    try:
        return _push(bundle, repo, tag, public, force)
    except DemoforgeError:
        raise
    # The client passes on the errors of whichever HTTP library its version uses.
    except Exception as error:  # noqa: BLE001
        status = getattr(getattr(error, "response", None), "status_code", None)
        fix = "Run the command again; add --force if some files arrived."
        if status in (401, 403):
            fix = f"Log in with a token that may write to {repo}: hf auth login"
        # It may quote the server, whose text must not reach a terminal as control codes.
        text = "".join(filter(str.isprintable, " ".join(str(error).split())))
        reason = (text or type(error).__name__).rstrip(".")
        raise DemoforgeError(f"hf://{repo} was not uploaded: {reason}. {fix}") from None


def _push(
    bundle: UploadBundle, repo: str, tag: str, public: bool, force: bool
) -> UploadedRepository:
    from huggingface_hub import HfApi
    from huggingface_hub.errors import RevisionNotFoundError

    api = HfApi(library_name="demoforge")
    url = api.create_repo(repo, repo_type=_TYPE, private=not public, exist_ok=True)
    private = bool(api.repo_info(repo, repo_type=_TYPE).private)
    if not (private or public):
        raise DemoforgeError(
            f"hf://{repo} is public. Add --public to upload there, or name a new repository."
        )
    theirs = set(api.list_repo_files(repo, repo_type=_TYPE)) - {".gitattributes"}
    _refuse_to_replace(repo, theirs, set(bundle.files), force)
    api.upload_folder(
        repo_id=repo,
        repo_type=_TYPE,
        folder_path=bundle.folder,
        commit_message="Upload with demoforge",
        delete_patterns="*" if theirs else None,
    )
    # LeRobot loads the revision of this name, so it must move to the new commit.
    if tag:
        with suppress(RevisionNotFoundError):
            api.delete_tag(repo, tag=tag, repo_type=_TYPE)
        api.create_tag(repo, tag=tag, repo_type=_TYPE)
    return UploadedRepository(str(url), private, bool(theirs))


def _refuse_to_replace(repo: str, theirs: set[str], ours: set[str], force: bool) -> None:
    data = theirs - _OF_ANY_REPOSITORY
    if data and not data & ours:
        raise DemoforgeError(
            f"hf://{repo} holds something else, such as {min(data)!r}, so even --force leaves it. "
            "Name a new repository."
        )
    if theirs and not force:
        raise DemoforgeError(
            f"hf://{repo} has files. Name a new repository, or replace them with --force."
        )
