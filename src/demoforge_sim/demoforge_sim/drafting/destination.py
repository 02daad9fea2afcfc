"""Writes a draft: a YAML file, and beside it a folder of the files that it names."""

from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import yaml

from demoforge_data.files.output import Output
from demoforge_data.files.output_kind import FileTest, OutputKind
from demoforge_sim.drafting.draft import Draft

_HEADER = "# Drafted by demoforge"
_LISTING = "FILES.txt"
_WIDTH = 100


class _DraftFile(OutputKind):
    noun = "a drafted task"
    is_file = True

    def recognises(self, path: Path) -> bool:
        with suppress(OSError), path.open("rb") as file:
            return file.read(len(_HEADER)) == _HEADER.encode()
        return False


class _DraftFolder(OutputKind):
    noun = "a drafted task's folder of files"
    markers = (_LISTING,)

    def __init__(self, names: list[str]) -> None:
        self.reserved = names

    def recognises(self, path: Path) -> bool:
        return (path / _LISTING).is_file()

    def own_files(self, folder: Path) -> FileTest:
        listed = (folder / _LISTING).read_text("utf-8", errors="replace").splitlines()
        return {_LISTING, *listed}.__contains__


def write_draft(draft: Draft, path: Path, force: bool, dataset: Path) -> Path | None:
    """Write the task, and return the folder of its files if it has any."""
    folder = path.parent / f"{path.stem}_files"
    output = Output(path, _DraftFile(), force, sources=[dataset])
    with ExitStack() as outputs:
        if draft.files:
            beside = Output(folder, _DraftFolder(list(draft.files)), force, sources=[dataset])
        file = outputs.enter_context(output.writing())
        if draft.files:
            place = outputs.enter_context(beside.writing())
            place.mkdir(exist_ok=True)
            for name, content in draft.files.items():
                (place / name).write_bytes(content)
            (place / _LISTING).write_text("".join(f"{name}\n" for name in draft.files), "utf-8")
        file.write_text(_text(draft, folder.name), "utf-8")
    return folder if draft.files else None


def _text(draft: Draft, folder: str) -> str:
    sections = [f"{_HEADER} from {len(draft.takes)} take(s). Metres, kilograms and radians.\n"]
    for key, value in draft.content.items():
        comment = "".join(f"# {line}\n" for line in draft.notes.get(key, ()))
        text = yaml.safe_dump(
            {key: _as_typed(value, folder)},
            sort_keys=False,
            default_flow_style=False if isinstance(value, str | Path) else None,
            allow_unicode=True,
            width=_WIDTH,
        )
        gap = "\n" if comment or text.count("\n") > 1 else ""
        sections.append(gap + comment + text)
    return "".join(sections)


def _as_typed(value: Any, folder: str) -> Any:
    """Turn a value into what YAML can hold, with each path inside the folder."""
    if isinstance(value, dict):
        return {key: _as_typed(each, folder) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_as_typed(each, folder) for each in value]
    return f"{folder}/{value.name}" if isinstance(value, Path) else value
