"""The folder of an improved policy: the best so far, a log, and what each round made."""

import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import ClassVar, Self

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.own_files import DatasetKind
from demoforge_data.files.confinement import confined
from demoforge_data.files.durable import write_whole
from demoforge_data.files.output_kind import FileTest
from demoforge_data.take.meta import FORMAT_VERSION, Record, parse_versioned
from demoforge_learn.training.checkpoint import PolicyKind

_LOG, _ROUNDS = "rounds.json", "rounds"
_IN_A_ROUND = re.compile(rf"({_ROUNDS}/\d+/(rollouts|repairs|takes|policy))/(.+)")


class Round(Record):
    """How one round's policy did, on layouts that no round had used."""

    SCORES: ClassVar = ("episodes", "successes", "success_rate", "interval_95", "seed")

    number: int
    repairs: int
    """The takes that were made for it."""
    episodes: int
    successes: int
    success_rate: float
    interval_95: tuple[float, float]
    seed: int


class ImprovementLog(Record):
    format_version: int = FORMAT_VERSION
    policy_sha256: str
    episodes: int
    repairs: int
    steps: int
    layout: str
    disturb: bool
    rounds: tuple[Round, ...] = ()
    """Those that are finished."""

    @classmethod
    def load(cls, folder: Path) -> Self:
        path = confined(folder, _LOG)
        return parse_versioned(cls, path.read_bytes(), str(path))

    def save(self, folder: Path) -> None:
        write_whole(folder / _LOG, self.model_dump_json(indent=2).encode())

    def settings(self) -> dict[str, object]:
        return self.model_dump(exclude={"rounds"})

    def with_round(self, finished: Round) -> Self:
        return self.model_copy(update={"rounds": (*self.rounds, finished)})

    @property
    def best(self) -> int:
        """The number of the round with the most successes, and of several the latest."""
        return max(self.rounds, key=lambda each: (each.successes, each.number)).number


class ImprovedKind(PolicyKind):
    noun = "an improved policy"
    markers = (_LOG, *PolicyKind.markers)

    def recognises(self, path: Path) -> bool:
        with suppress(DemoforgeError, OSError):
            ImprovementLog.load(path)
            return True
        return False

    def own_files(self, folder: Path) -> FileTest:
        @cache
        def test_in(inner: str) -> FileTest:
            kind = PolicyKind() if inner.endswith("policy") else DatasetKind()
            return kind.own_files(folder / inner) if kind.recognises(folder / inner) else _none

        def is_own(file: str) -> bool:
            if match := _IN_A_ROUND.fullmatch(file):
                return test_in(match[1])(match[3])
            return file == _LOG or PolicyKind().own_files(folder)(file)

        return is_own


def round_folder(folder: Path, number: int) -> Path:
    return folder / _ROUNDS / str(number)


def _none(file: str) -> bool:
    return False
