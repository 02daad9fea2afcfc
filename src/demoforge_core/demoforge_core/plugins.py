"""Loads code from users: algorithms, formats, writers, randomisers and policies.

A plug-in is named in one of three ways:

- `NAME`: a built-in one, or an installed entry point in the group `demoforge.<kind>s`.
- `module:name`: from a module that is installed, or is in the current folder.
- `file.py:name`: from a file.
"""

import errno
import importlib
import importlib.util
import sys
import traceback
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field
from functools import cache
from hashlib import sha256
from pathlib import Path
from types import ModuleType
from typing import Any

from demoforge_core.config.installed_files import expand_home
from demoforge_core.errors import DemoforgeError, UnknownNameError, plural


@dataclass(frozen=True)
class Plugin:
    """A reference to a function or a class, which can be pickled and loaded on any worker.

    It carries the text of a user's file, since a worker may not share our disk. What that file
    imports must be there already.
    """

    name: str
    """What outputs and messages call it."""
    attribute: str = ""
    """Its dotted name within its module. A built-in one has none."""
    module: str = ""
    """The module to import, unless it was named by its file."""
    file: str = ""
    source: bytes = b""
    folder: Path | None = field(default=None, repr=False, compare=False)
    """Where the file is, or where the module may be. Its neighbours can be imported."""

    @property
    def is_built_in(self) -> bool:
        return not self.attribute

    @property
    def origin(self) -> str:
        """The file or the module that defines it."""
        return self.module or self.file

    def load(self, built_in: Mapping[str, Any] | None = None) -> Any:
        """Return what it names, running its file the first time in each process."""
        if self.is_built_in:
            return (built_in or {})[self.name]
        with self.reporting_errors():
            found: Any = self._import()
        for name in self.attribute.split("."):
            found = getattr(found, name, None)
        if not callable(found):
            raise DemoforgeError(f"{self.origin} has nothing callable named {self.attribute}.")
        return found

    @contextmanager
    def reporting_errors(self) -> Iterator[None]:
        """Report an exception in a user's code by its line, and send what it prints to stderr.

        A refusal and a full disk are not faults of that code, and keep their types.
        """
        if self.is_built_in:
            yield
            return
        try:
            with redirect_stdout(sys.stderr):
                yield
        except DemoforgeError:
            raise
        except Exception as error:
            if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if frame.filename == self._path()]
            where = f"{self.file}, line {lines[-1]}" if lines else f"{self.origin}:{self.attribute}"
            raise DemoforgeError(f"{where}: {type(error).__name__}: {error}") from error

    def _path(self) -> str:
        return str((self.folder or Path()) / self.file)

    def _import(self) -> ModuleType:
        if self.folder and str(self.folder) not in sys.path:
            sys.path.append(str(self.folder))
        if not self.module:
            name = f"demoforge_plugin_{sha256(self.source).hexdigest()}"
            return _run_source(name, self._path(), self.source)
        if self.file and not Path(self._path()).is_file():
            return _run_source(self.module, self._path(), self.source)
        return importlib.import_module(self.module)


def find_plugin(
    kind: str, text: str, built_in: Collection[str] = (), folder: Path = Path()
) -> Plugin:
    """Resolve the name that a user gave, without running any of their code.

    Args:
        kind: Such as "algorithm", "format", "writer", "randomiser" or "policy".
        built_in: Our own names of that kind. An entry point cannot replace one.
        folder: Where a relative file, or a module that is not installed, is looked for.
    """
    if text in built_in:
        return Plugin(text)
    origin, colon, attribute = text.rpartition(":")
    if not colon:
        installed = installed_plugins(kind)
        if text not in installed:
            raise UnknownNameError(kind, text, dict.fromkeys([*built_in, *installed]))
        return installed[text]
    if not _is_dotted_name(attribute):
        raise DemoforgeError(f"{text}: give the {kind} as module:name or file.py:name.")
    name = attribute.rpartition(".")[2]
    if origin.endswith(".py") or not _is_dotted_name(origin):
        path = folder / expand_home(origin)
        return Plugin(name, attribute, "", path.name, _read(path), path.absolute().parent)
    path = folder / f"{origin}.py"
    if path.is_file():
        return Plugin(name, attribute, origin, path.name, _read(path), folder.absolute())
    return Plugin(name, attribute, origin, folder=folder.absolute())


def names_plugin(kind: str, text: str) -> bool:
    """Whether a text, which might also be a path, is an entry point or ends in `:name`."""
    _, colon, attribute = text.rpartition(":")
    return _is_dotted_name(attribute) if colon else text in installed_plugins(kind)


def installed_plugins(kind: str) -> dict[str, Plugin]:
    """List the entry points of a kind by name. None of them is imported."""
    # Imported here, since a command that names no plug-in need not wait for it.
    from importlib.metadata import entry_points

    points = entry_points(group=f"demoforge.{plural(kind)}")
    return {each.name: Plugin(each.name, each.attr or each.name, each.module) for each in points}


def _is_dotted_name(text: str) -> bool:
    return all(part.isidentifier() for part in text.split("."))


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except (OSError, ValueError) as error:
        raise DemoforgeError(f"{path}: {getattr(error, 'strerror', error)}.") from None


@cache
def _run_source(name: str, path: str, source: bytes) -> ModuleType:
    module = ModuleType(name)
    module.__file__ = path
    # pickle, pydantic and dataclasses look a class's module up there.
    sys.modules[name] = module
    exec(compile(importlib.util.decode_source(source), path, "exec"), vars(module))
    return module
