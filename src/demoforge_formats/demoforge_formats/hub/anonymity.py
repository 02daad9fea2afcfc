"""Copies of a dataset's documents and takes without its operators' names."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, get_args

from demoforge_core.streams.documents import load_json
from demoforge_data.files.confinement import open_hdf5
from demoforge_data.files.hdf5 import writable_hdf5
from demoforge_data.files.interrupts import uninterrupted
from demoforge_data.take.checksums import carry_checksums
from demoforge_data.take.contents import VECTORS
from demoforge_data.take.meta import Origin
from demoforge_data.take.vectors.layout import META

_FIELD = "operator"
_STAND_IN = "[operator]"
# Any other value that is a single word may be one that a reader depends on.
_FREE_TEXT = ("name", "dataset", "source", "sources", "note", "notes", "instruction")
_PROSE = re.compile(r"[\s/,]")
# Shorter words, such as an initial, are too often ordinary ones.
_MIN_LETTERS = 3


class OperatorNames:
    """Finds and hides the names in any `operator` field of some files, histories included."""

    def __init__(self, files: Iterable[Path]) -> None:
        names = {name.strip() for file in files for name in _operators(_document(file))} - {""}
        words = {word for name in names for word in re.findall(r"[^\W\d_]+", name)}
        sought = (n for n in names | words if len(n) >= _MIN_LETTERS or not n.isascii())
        choices = "|".join(map(re.escape, sorted(sought, key=len, reverse=True))) or "(?!)"
        # Not \b: an underscore separates words here, and some scripts put nothing between them.
        self._pattern = re.compile(rf"(?<![a-z])(?:{choices})(?![a-z])", re.IGNORECASE)

    def occur_in(self, text: str) -> bool:
        return bool(self._pattern.search(text))

    def hidden_in(self, text: str) -> str:
        return self._pattern.sub(_STAND_IN, text)

    def copy_without(self, file: Path, destination: Path) -> None:
        document = self._scrubbed(_document(file))
        if file.name != VECTORS:
            destination.write_text(json.dumps(document, indent=2) + "\n")
            return
        # A new file, since HDF5 leaves the bytes of an attribute that is replaced where they were.
        with uninterrupted(), writable_hdf5(destination) as copy, open_hdf5(file) as original:
            for name in original:
                original.copy(name, copy)
            for key, value in original.attrs.items():
                copy.attrs[key] = json.dumps(document) if key == META else value
        destination.write_bytes(carry_checksums(file, destination.read_bytes()))

    def _scrubbed(self, value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return {name: self._scrubbed(each, name) for name, each in value.items()}
        if isinstance(value, list):
            return [self._scrubbed(each, key) for each in value]
        if key == _FIELD and isinstance(value, str | int | float):
            return ""
        if not isinstance(value, str) or value in get_args(Origin):
            return value
        return self.hidden_in(value) if key in _FREE_TEXT or _PROSE.search(value) else value


def has_operator_fields(file: Path) -> bool:
    return file.name == VECTORS or file.suffix == ".json"


def _document(file: Path) -> Any:
    if file.name != VECTORS:
        return load_json(file.read_bytes(), str(file))
    with uninterrupted(), open_hdf5(file) as take:
        return load_json(take.attrs.get(META, "{}"), META)


def _operators(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        if isinstance(name := value.get(_FIELD), str):
            yield name
        value = list(value.values())
    for each in value if isinstance(value, list) else ():
        yield from _operators(each)
