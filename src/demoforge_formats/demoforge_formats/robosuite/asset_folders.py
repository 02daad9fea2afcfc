"""Finds the files that a scene names by their paths on the machine that recorded it."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

from demoforge_core.config.installed_files import expand_home

_PACKAGES = ("robosuite", "libero")


class AssetFolders:
    """The user's folders, and robosuite's and LIBERO's if they are installed.

    A recorded path is never opened. It is only compared with the paths in these folders.
    """

    def __init__(self, given: Sequence[Path]) -> None:
        # Finding a package does not run it.
        specs = filter(None, map(find_spec, _PACKAGES))
        installed = [Path(path) for spec in specs for path in spec.submodule_search_locations or ()]
        self._folders = [expand_home(folder).resolve() for folder in (*given, *installed)]
        self._found: dict[str, Path | None] = {}

    def find(self, recorded: str) -> Path | None:
        """Find the file whose path ends most like the recorded one.

        All that follows the last `assets` must agree, or else all that follows the given folder,
        since many objects have a `texture.png`.
        """
        if recorded not in self._found:
            self._found[recorded] = self._search(recorded)
        return self._found[recorded]

    def _search(self, recorded: str) -> Path | None:
        backwards = posixpath.normpath(recorded.replace("\\", "/")).split("/")[::-1]
        needed = backwards.index("assets") if "assets" in backwards[1:] else len(backwards)
        matches = []
        for path, depth in self._by_name.get(backwards[0], ()):
            agree = [a == b for a, b in zip(backwards, path.parts[::-1], strict=False)]
            shared = [*agree, False].index(False)
            if shared >= min(needed, depth) and self._is_inside(path):
                matches.append((shared, path))
        return max(matches, key=lambda match: match[0])[1] if matches else None

    def _is_inside(self, path: Path) -> bool:
        """Whether it is a plain file, and not a link that leads out of the folders."""
        target = Path(os.path.realpath(path))
        return target.is_file() and any(map(target.is_relative_to, self._folders))

    @cached_property
    def _by_name(self) -> dict[str, list[tuple[Path, int]]]:
        """Each file's path, and how many of its parts follow its folder."""
        files = defaultdict(list)
        for folder in self._folders:
            for parent, children, names in os.walk(folder):
                children.sort()
                for name in names:
                    path = Path(parent, name)
                    files[name].append((path, len(path.parts) - len(folder.parts)))
        return files
