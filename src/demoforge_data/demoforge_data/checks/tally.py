"""Gathers what the checks find in each take, and makes a `Validation` of it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from demoforge_core.errors import UnknownNameError
from demoforge_data.checks import clocks, peers, problems, timing, values
from demoforge_data.checks.cameras import VideoTraits
from demoforge_data.checks.consolidation import consolidate
from demoforge_data.checks.findings import CheckedTake, Issue, Skipped, Validation
from demoforge_data.checks.meaning import TakeWitnesses
from demoforge_data.checks.thresholds import Thresholds

_CHECKS: tuple[Callable[[CheckedTake], Iterator[Issue]], ...] = (
    values.empty,
    values.declared_counts,
    values.unequal_columns,
    values.non_finite,
    values.quaternions,
    values.stale_layout,
    timing.time_backwards,
    timing.gaps,
    timing.wrong_rate,
    clocks.mixed_clocks,
    problems.problems,
    problems.idle_start,
)


def check_signals(checked: CheckedTake, witnesses: TakeWitnesses) -> Iterator[Issue | Skipped]:
    for check in _CHECKS:
        yield from (replace(issue, check=check.__name__) for issue in check(checked))
    yield from witnesses.findings()


class FindingTally:
    def __init__(self, limits: Thresholds, as_recorded: bool = False) -> None:
        self._limits, self._as_recorded = limits, as_recorded
        self._found: dict[str, list[Issue]] = {}
        self._skipped: dict[Skipped, dict[str, None]] = defaultdict(dict)
        self._rejected: set[str] = set()
        self._traits: list[peers.TakeTraits] = []
        self._counts = Counter(takes=0, rejected=0, videos=0)
        self._groups: set[str] = set()

    def examine(
        self,
        name: str,
        checked: CheckedTake,
        found: Iterable[Issue | Skipped],
        videos: Mapping[str, VideoTraits],
    ) -> None:
        """Check a take's signals, and note them with what was `found` in its files."""
        kept, witnesses = checked.take.meta.verdict == "keep", TakeWitnesses(checked)
        found = (*found, *check_signals(checked, witnesses))
        self.add(name, [_explained(each, checked) for each in found], kept)
        if kept:
            self._traits.append(peers.TakeTraits.of(name, checked, witnesses, videos))
        self._counts["videos"] += len(checked.take.cameras)
        self._groups.update(checked.tables)

    def add(self, name: str, found: Iterable[Issue | Skipped], kept: bool) -> None:
        self._counts.update(takes=1, rejected=0 if kept else 1)
        self._found[name] = []
        if not kept:
            self._rejected.add(name)
        self._note((name, each) for each in found)

    def close(self, path: Path, overall: Iterable[Issue], **counts: int) -> Validation:
        self._note(peers.compare(self._traits, self._limits))
        found = [issue for issue in overall if issue.check not in self._limits.ignore]
        for name, issues in self._found.items():
            found += self._reported(name, issues)
        for group in self._limits.rates_hz if "wrong_rate" not in self._limits.ignore else ():
            if self._groups and group not in self._groups:
                message = f"rates_hz: {UnknownNameError('group', group, sorted(self._groups))}"
                found.append(Issue(message, check="wrong_rate", warning=True))
        skipped = [replace(each, takes=tuple(names)) for each, names in self._skipped.items()]
        skipped += [
            Skipped(check, "the thresholds turn it off", tuple(self._found))
            for check in self._limits.ignore
        ]
        return Validation(path, dict(self._counts) | counts, found, skipped)

    def _note(self, found: Iterable[tuple[str, Issue | Skipped]]) -> None:
        for name, each in found:
            if each.check in self._limits.ignore:
                continue
            if isinstance(each, Skipped):
                self._skipped[each][name] = None
            else:
                self._found[name].append(each)

    def _reported(self, name: str, found: list[Issue]) -> Iterator[Issue]:
        """Give a take's findings. A rejected take's issues become warnings, and its oddities go."""
        for issue in consolidate(found):
            if name not in self._rejected or self._as_recorded:
                yield replace(issue, take=name)
            elif not issue.warning:
                message = f"{issue.message} (the take is rejected)"
                yield replace(issue, take=name, message=message, warning=True)


def _explained(issue: Issue | Skipped, checked: CheckedTake) -> Issue | Skipped:
    """Add what is known of a fault that the take's recorder is known for."""
    recorder = checked.recorded.foreign
    if isinstance(issue, Skipped) or not recorder:
        return issue
    if (known := recorder.known_fault(issue.check, issue.stream)) is None:
        return issue
    message = (
        f"{issue.message}; `dataset import` mends this" if known.mended_by_import else issue.message
    )
    return replace(issue, message=message, warning=issue.warning or known.is_warning)
