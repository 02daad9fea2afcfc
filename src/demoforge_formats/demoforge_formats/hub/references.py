"""What `hf://...`, `ngc://...` and an address mean to the client that fetches each."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from demoforge_core.errors import DemoforgeError, lookup

_SCHEMES = {"hf": "hf", "ngc": "ngc", "http": "url", "https": "url"}
_WORD = r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,95}"
_HUB = re.compile(
    rf"(?:datasets/)?(?P<repo>{_WORD}/{_WORD})(?:@(?P<revision>\w[^/]*))?(?:/(?P<path>[^-].*)?)?"
)
_NGC = re.compile(rf"{_WORD}(?:/{_WORD})?/(?P<name>{_WORD})(?::{_WORD})?")


@dataclass(frozen=True)
class DownloadReference:
    backend: str
    source: str
    """As a dataset stores it, with no password or query."""
    name: str
    arguments: Callable[[Sequence[str], Path], list[str]]
    """The client's, given the user's extra ones and the folder to fill."""


def parse_reference(text: str, backend: str | None = None) -> DownloadReference:
    scheme, marked, rest = text.partition("://")
    backend = backend or _SCHEMES.get(scheme.lower() if marked else "")
    if not backend:
        raise DemoforgeError(
            f"Cannot detect a download backend for {text!r} "
            "(use hf://, ngc://, http(s):// or --backend hf|ngc|url)."
        )
    return lookup("backend", backend, _BACKENDS)(rest if scheme.lower() == backend else text)


def hub_repository(text: str) -> str:
    """Parse the `owner/name` of a whole repository."""
    match = _HUB.fullmatch(text.removeprefix("hf://"))
    if not (text.startswith("hf://") and match) or match["revision"] or match["path"]:
        raise DemoforgeError(f"{text!r} is not a place to upload to. Write hf://OWNER/NAME.")
    return match["repo"]


def _hub(text: str) -> DownloadReference:
    if not (match := _HUB.fullmatch(text)):
        raise DemoforgeError(
            f"{text!r} names no Hugging Face dataset. Write hf://OWNER/NAME[@REVISION][/PATH]."
        )
    words = ["download", match["repo"], *filter(None, [match["path"]]), "--repo-type", "dataset"]
    words += ["--revision", unquote(match["revision"])] if match["revision"] else []
    return DownloadReference(
        "hf",
        f"hf://{text}",
        match["repo"].partition("/")[2],
        lambda extra, folder: [*words, *extra, "--local-dir", str(folder)],
    )


def _ngc(text: str) -> DownloadReference:
    if not (match := _NGC.fullmatch(text)):
        raise DemoforgeError(
            f"{text!r} names no NGC resource. Write ngc://ORG[/TEAM]/NAME[:VERSION]."
        )
    words = ["registry", "resource", "download-version", text]
    return DownloadReference(
        "ngc",
        f"ngc://{text}",
        match["name"],
        lambda extra, folder: [*words, *extra, "--dest", str(folder)],
    )


def _url(text: str) -> DownloadReference:
    try:
        parts = urlsplit(text)
    except ValueError:
        parts = urlsplit("")
    if not (parts.scheme and parts.hostname and text[0].isalpha()):
        raise DemoforgeError(f"{text!r} is not an address. Write https://HOST/PATH.")
    last = unquote(parts.path.rstrip("/").rpartition("/")[2])
    name = re.sub(r"[^A-Za-z0-9_.+-]+", "_", last)[-100:].lstrip(".-") or "download"
    # Without --fail, curl saves an error page and calls that success.
    words = ["--fail", "--location", "--globoff"]
    return DownloadReference(
        "url",
        f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}",
        name,
        lambda extra, folder: [*words, *extra, "-o", str(folder / name), text],
    )


_BACKENDS = {"hf": _hub, "ngc": _ngc, "url": _url}
