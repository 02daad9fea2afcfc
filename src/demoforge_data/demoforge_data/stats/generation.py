"""How a generated dataset's attempts went."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.attempts import Attempt, read_attempts
from demoforge_data.stats.layouts import Coverage, Region, Start

_Z_95 = 1.959964


@dataclass(frozen=True)
class FailureCount:
    arm: str
    subtask: int
    reason: str
    count: int
    example: str = ""
    """The figures of the first such failure, if it had any."""


@dataclass(frozen=True)
class SourceUse:
    attempts: int
    successes: int


@dataclass(frozen=True)
class GenerationSummary:
    attempts: int
    successes: int
    success_rate: float
    interval_95: tuple[float, float]
    first_try_successes: int
    first_try_rate: float
    """The share of the attempts that needed no second source."""
    failures: list[FailureCount]
    sources: dict[str, SourceUse]
    coverage: list[Coverage]
    """Of the successes."""

    @classmethod
    def of(
        cls,
        attempts: Iterable[Attempt],
        layout: str,
        regions: Mapping[str, Region | None],
        sources: Iterable[str] = (),
    ) -> "GenerationSummary":
        """Sum up the attempts. Naming the `sources` lists those that were never used too."""
        used, useful = Counter(dict.fromkeys(sources, 0)), Counter[str]()
        failures = Counter[tuple[str, int, str]]()
        starts: dict[str, list[Start]] = defaultdict(list)
        examples: dict[tuple[str, int, str], str] = {}
        count = first_tries = 0
        for attempt in attempts:
            count += 1
            names = {name for each in attempt.sources.values() for name in each}
            used.update(names)
            if failure := attempt.failure:
                failures[kind := (failure.arm, failure.subtask, failure.reason)] += 1
                examples.setdefault(kind, failure.detail or "")
                continue
            if attempt.tries == 1:
                first_tries += 1
            useful.update(names)
            for name, start in attempt.starts.items():
                starts[name].append(Start(*start))
        successes = count - failures.total()
        return cls(
            count,
            successes,
            successes / count if count else 0.0,
            wilson_interval(successes, count),
            first_tries,
            first_tries / count if count else 0.0,
            [FailureCount(*key, number, examples[key]) for key, number in sorted(failures.items())],
            {name: SourceUse(used[name], useful[name]) for name in sorted(used)},
            [Coverage.of(layout, n, regions.get(n), s) for n, s in starts.items()],
        )


def summarise_attempts(dataset: Path) -> GenerationSummary | None:
    """Sum up a dataset's attempts, if it has a record of them that can be read."""
    try:
        summary = GenerationSummary.of(read_attempts(dataset), "", {})
    except DemoforgeError:
        return None
    # The takes' own coverage is measured against their layouts.
    return replace(summary, coverage=[]) if summary.attempts else None


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """Give a success rate's 95% interval. Unlike the normal one, it holds near 0 and 1."""
    if not trials:
        return 0.0, 1.0
    square = _Z_95**2
    half = _Z_95 * math.sqrt(successes * (trials - successes) / trials + square / 4)
    low, high = ((successes + square / 2 + side * half) / (trials + square) for side in (-1, 1))
    return max(low, 0.0), min(high, 1.0)
