"""The hidden folder in which an output is built aside, and the swap that puts it in place."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_data.files.durable import remove, sync, write_whole
from demoforge_data.files.interrupts import uninterrupted


class Replacement:
    """A new output on its way to `target`.

    A folder is swapped entry by entry, so whatever else is in it never moves. The swap is written
    down before it begins, and nothing is deleted until it has ended, so that the next command can
    finish one that a crash cut short.
    """

    def __init__(self, target: Path) -> None:
        self._target = target
        # A rename cannot leave a disk, nor use a folder that is closed to us.
        no_room_beside = os.path.ismount(target) or not os.access(target.parent, os.W_OK)
        home = target if target.is_dir() and no_room_beside else target.parent
        self.folder = home / f".{target.name}.replacement"
        self.new = self.folder / "new" / target.name
        self._old = self.folder / "old"
        self._journal = self.folder / "swap.json"

    def is_half_swapped(self) -> bool:
        return self._journal.exists()

    def swap(self, old_entries: Sequence[str], markers: Sequence[str]) -> None:
        """Put the new output in place of these entries of the old one. Hold the locks."""
        if self.new.is_file() or not self._target.exists():
            self.new.replace(self._target)
            sync(self._target.parent)
            self.discard()
            return
        new_entries = [entry.name for entry in self.new.iterdir()]
        for name in new_entries:
            if name not in old_entries and os.path.lexists(self._target / name):
                raise DemoforgeError(
                    f"{self._target / name} was not written by demoforge, and the new output has "
                    "that name too. Move it, or name a new folder."
                )
        moves = {
            "out": sorted(old_entries, key=lambda name: name not in markers),
            "in": sorted(new_entries, key=lambda name: name in markers),
        }
        self._old.mkdir(exist_ok=True)
        write_whole(self._journal, json.dumps(moves).encode())
        self.finish_swap()

    def finish_swap(self) -> None:
        """Make those of the journal's moves that have not been made yet."""
        moves = json.loads(self._journal.read_bytes())
        with uninterrupted():
            self._target.mkdir(exist_ok=True)
            for name in moves["out"]:
                _move(name, self._target, self._old)
            sync(self._target)
            for name in moves["in"]:
                _move(name, self.new, self._target)
            sync(self._target)
            self._journal.unlink()
        self.discard()

    def discard(self) -> None:
        remove(self.folder)


def _move(name: str, source: Path, destination: Path) -> None:
    if os.path.lexists(source / name) and not os.path.lexists(destination / name):
        (source / name).rename(destination / name)
