"""The dataset card: a README.md that opens with the YAML which Hugging Face reads."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from demoforge_core.errors import DemoforgeError
from demoforge_formats.hub.upload_bundle import README, UploadBundle

_MARK = "<!-- Written by demoforge. Remove this line to keep your changes in later uploads. -->"
_FRONT = re.compile(r"\s*---\n(.*?)^---$\n?", re.DOTALL | re.MULTILINE)
_MAX_BYTES = 2**20
_MAX_LISTED = 10


@dataclass(frozen=True)
class CardContents:
    """What the card says of the data."""

    format: str
    facts: dict[str, str]
    lerobot_version: str = ""


def tally(values: Iterable[str]) -> str:
    counts = Counter(filter(None, values))
    listed = [f"{value} ({count})" for value, count in counts.most_common(_MAX_LISTED)]
    if len(counts) > _MAX_LISTED:
        listed.append("...")
    return ", ".join(listed)


def write_card(
    bundle: UploadBundle, source: Path, repo: str, contents: CardContents, licence: str
) -> None:
    """Write the dataset's card. A README of the source's own keeps its text and licence."""
    front, body = _read(source / README)
    if licence and front.setdefault("license", licence) != licence:
        raise DemoforgeError(
            f"{source / README} gives the licence {front['license']!r}, not {licence!r}. "
            "Drop --license, or change that file."
        )
    front.setdefault("task_categories", ["robotics"])
    tags = front["tags"] if isinstance(front.get("tags"), list) else []
    ours = ["LeRobot", "demoforge"] if contents.lerobot_version else ["demoforge"]
    front["tags"] = tags + [tag for tag in ours if tag not in tags]
    if contents.lerobot_version:
        viewed = {"config_name": "default", "data_files": "data/*/*.parquet"}
        front.setdefault("configs", [viewed])
    if not body.strip() or _MARK in body:
        body = _body(bundle, repo, contents)
    elif bundle.names.occur_in(f"{front} {body}"):
        # It may be their credit, which is not ours to cut.
        raise DemoforgeError(f"{source / README} names an operator. Edit it, or move it away.")
    header = yaml.safe_dump(front, sort_keys=False, allow_unicode=True)
    (bundle.folder / README).write_text(f"---\n{header}---\n{body}", "utf-8", "backslashreplace")


def _read(file: Path) -> tuple[dict[str, Any], str]:
    if not file.is_file():
        return {}, ""
    if file.stat().st_size > _MAX_BYTES:
        raise DemoforgeError(f"{file}: larger than the limit of {_MAX_BYTES >> 20} MiB.")
    try:
        text = file.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise DemoforgeError(f"{file}: not UTF-8. Save the file as UTF-8.") from None
    if not (match := _FRONT.match(text)):
        return {}, text
    try:
        # Aliases could expand without bound, and cards have no use for them.
        aliased = any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(match[1]))
        front = None if aliased else yaml.safe_load(match[1]) or {}
    except (yaml.YAMLError, ValueError, RecursionError):
        front = None
    if not isinstance(front, dict):
        raise DemoforgeError(f"{file}: between the --- lines there should be plain YAML keys.")
    return front, text[match.end() :]


def _body(bundle: UploadBundle, repo: str, contents: CardContents) -> str:
    facts = {"Format": contents.format} | contents.facts
    rows = [f"| {key} | {_cell(bundle.names.hidden_in(v))} |" for key, v in facts.items() if v]
    lines = [_MARK, "", f"# {_cell(repo.rpartition('/')[2])}", "", "Robot demonstrations.", ""]
    lines += ["| | |", "|---|---|", *rows, "", "```bash", f"demoforge dataset download hf://{repo}"]
    lines += ["demoforge dataset inspect latest", "```"]
    if contents.lerobot_version:
        lines += ["", "```python", "from lerobot.datasets.lerobot_dataset import LeRobotDataset"]
        lines += ["", f'dataset = LeRobotDataset("{repo}")', "```"]
    return "\n".join(lines) + "\n"


def _cell(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~!]", r"\\\g<0>", " ".join(text.split()))
