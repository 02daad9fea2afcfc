"""The one home of `--out`, `--force` and `--resume`."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_data.files.durable import remove, sync_tree, writing_to
from demoforge_data.files.litter import entries
from demoforge_data.files.locks import locked
from demoforge_data.files.output_kind import OutputKind
from demoforge_data.files.replacement import Replacement


class Output:
    """A file or a folder that a command is going to write.

    Making one refuses all that can be refused, so make it before any long work. `writing` then
    gives the place to write at. A replacement is built aside, and the old output stays until the
    new one is whole. Files that demoforge did not write are never removed.

    Args:
        force: Replace an earlier output of the same kind.
        resume: Go on with the run that was begun at `path`, or with its replacement. It is None
            for a command that cannot resume, whose unfinished replacement is thrown away.
        sources: The files and folders that the command reads.

    Attributes:
        path: Where the output ends up, as the user named it.
        location: Where it is being written: `path`, or a hidden place beside that.
        replaces: Whether an old output is at `path`, to be replaced.
        resumes: Whether `location` holds a run to go on with.
    """

    def __init__(
        self,
        path: Path,
        kind: OutputKind,
        force: bool = False,
        resume: bool | None = None,
        sources: Iterable[Path] = (),
    ) -> None:
        self.path, self.resumes = path, bool(resume)
        self._kind, self._force, self._can_resume = kind, force, resume is not None
        self._is_unfinished = False
        try:
            self._target = path.resolve()
            refuse_overlap(path, sources)
            self._replacement = Replacement(self._target)
            self._finish_earlier_swap()
            self._is_aside = self._must_build_aside()
        except (OSError, RuntimeError, ValueError) as error:
            problem = getattr(error, "strerror", error)
            raise DemoforgeError(f"{path}: cannot be written ({problem}).") from None
        self.replaces = self._is_aside and self._is_occupied()
        self.location = self._replacement.new if self._is_aside else path

    def refuse_changes(
        self, then: Mapping[str, object], now: Mapping[str, object], digests: Mapping[str, str]
    ) -> None:
        """Refuse to resume a run with other settings than it was begun with.

        Args:
            digests: For each setting whose value is a hash, what another hash means.
        """
        for key, value in now.items():
            if then.get(key) != value:
                what = digests.get(key, f"{key} {then.get(key)!r}, not {value!r}")
                raise DemoforgeError(
                    f"{self.location} was begun with {what}. "
                    "Resume it as it was begun, or name a new folder."
                )

    def leave_unfinished(self) -> None:
        """Keep an old output even if `writing` ends without an error. The new one stays aside."""
        self._is_unfinished = True

    def can_be_resumed(self) -> bool:
        return self._can_resume and self._kind.recognises(self.location)

    @contextmanager
    def writing(self, delegated: bool = False) -> Iterator[Path]:
        """Lock the output and yield its `location`. Leaving without an error says it is whole.

        Args:
            delegated: Another process will write there, and will lock that folder itself.
        """
        with writing_to(self.path), ExitStack() as locks:
            if not self._is_aside and not self._target.exists():
                locks.callback(_remove_if_empty, self._target)
            if self._is_aside:
                locks.enter_context(locked(self._replacement.folder, self.path))
                locks.enter_context(self._building_aside())
            if self._kind.usable_unfinished and not delegated:
                locks.enter_context(locked(self.location))
                if not (self.resumes or self._is_aside) and self._is_occupied():
                    raise DemoforgeError(f"{self.path} exists by now. Name a new folder.")
            if not self._is_aside and not self.resumes:
                self._discard_stale_replacement()
            yield self.location

    @contextmanager
    def _building_aside(self) -> Iterator[None]:
        replacement = self._replacement
        try:
            with ExitStack() as lock:
                if self._target.is_dir():
                    lock.enter_context(locked(self._target, self.path))
                if not self.resumes:
                    for leftover in replacement.folder.iterdir():
                        remove(leftover)
                    replacement.new.parent.mkdir()
                yield
                if self._is_unfinished:
                    return
                if not self._kind.usable_unfinished:
                    sync_tree(replacement.new)
                # Something may have been put at the path meanwhile.
                replacement.swap(self._replaceable_entries(), self._kind.markers)
        except BaseException:
            if not (replacement.is_half_swapped() or self.can_be_resumed()):
                replacement.discard()
            raise

    def _discard_stale_replacement(self) -> None:
        """Remove one whose old output has since been deleted, or `--resume` would prefer it."""
        if self._replacement.folder.exists():
            with locked(self._replacement.folder, self.path):
                self._replacement.discard()

    def _finish_earlier_swap(self) -> None:
        if self._replacement.is_half_swapped():
            with locked(self._replacement.folder, self.path), locked(self._target, self.path):
                self._replacement.finish_swap()

    def _must_build_aside(self) -> bool:
        kind = self._kind
        if file := next((parent for parent in self.path.parents if parent.is_file()), None):
            raise DemoforgeError(f"{self.path}: not written, as {file} is a file, not a folder.")
        if self.resumes and not kind.recognises(self._replacement.new):
            if not kind.recognises(self._target):
                raise DemoforgeError(
                    f"{self.path} holds no run to resume. Check --out, or leave --resume out."
                )
            return False
        self._replaceable_entries()
        if self._is_occupied() and self._target.is_dir():
            with locked(self._target, self.path):
                return True
        return self.resumes or not kind.usable_unfinished

    def _replaceable_entries(self) -> list[str]:
        """List what a swap would remove from the folder, or refuse to replace what is there."""
        kind = self._kind
        if not self._is_occupied():
            return []
        if not kind.recognises(self.path):
            raise DemoforgeError(
                f"{self.path} exists and is not {kind.noun}, so even --force leaves it. "
                f"Name a new {'file' if kind.is_file else 'folder'}."
            )
        if not (self._force or self.resumes):
            fix = "Go on with --resume, name a new one" if self._can_resume else "Name a new one"
            raise DemoforgeError(f"{self.path} exists. {fix}, or replace it with --force.")
        return [] if kind.is_file else kind.own_entries(self.path)

    def _is_occupied(self) -> bool:
        if self._kind.is_file or not self._target.is_dir():
            return self._target.exists() or os.path.lexists(self.path)
        return any(entry != self._replacement.folder for entry in entries(self._target))


def refuse_overlap(out: Path, sources: Iterable[Path]) -> None:
    """Refuse to write at or above any of a command's inputs."""
    for source in sources:
        if source.resolve().is_relative_to(os.path.realpath(out)):
            raise DemoforgeError(f"--out {out} would replace the source {source}. Name a new one.")


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
