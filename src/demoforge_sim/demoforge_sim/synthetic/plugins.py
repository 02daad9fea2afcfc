"""A user's own writer or randomiser, named as `file.py:name`."""

import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from demoforge_core.config.installed_files import expand_home
from demoforge_core.errors import DemoforgeError, lookup


@dataclass(frozen=True)
class Choice:
    """A built-in one, or one with its file's text, since a worker may not share our disk."""

    name: str
    file: str = ""
    source: bytes = b""

    @classmethod
    def of(cls, kind: str, text: str, built_in: Mapping[str, object], folder: Path) -> Self:
        file, colon, name = text.rpartition(":")
        if not colon:
            lookup(kind, text, built_in)
            return cls(text)
        path = folder / expand_home(file)
        try:
            return cls(name, path.name, path.read_bytes())
        except (OSError, ValueError) as error:
            raise DemoforgeError(f"{path}: {getattr(error, 'strerror', error)}.") from None

    def find(self, built_in: Mapping[str, Any]) -> Any:
        if not self.file:
            return built_in[self.name]
        with self.blamed():
            found = getattr(_module(self.file, self.source), self.name, None)
        if not callable(found):
            raise DemoforgeError(f"{self.file} has no function or class named {self.name!r}.")
        return found

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """A fault in a user's code is told by its line, and what it prints goes to stderr."""
        try:
            with redirect_stdout(sys.stderr):
                yield
        except Exception as error:
            if not self.file:
                raise
            own = [
                f.lineno
                for f in traceback.extract_tb(error.__traceback__)
                if f.filename == self.file
            ]
            where = f"{self.file}, line {own[-1]}" if own else f"{self.file}:{self.name}"
            raise DemoforgeError(f"{where}: {type(error).__name__}: {error}") from None


@cache
def _module(file: str, source: bytes) -> ModuleType:
    module = ModuleType(f"demoforge_plugin_{sha256(source).hexdigest()}")
    # pydantic and dataclasses look a class's module up there.
    sys.modules[module.__name__] = module
    exec(compile(decode_source(source), file, "exec"), vars(module))
    return module
