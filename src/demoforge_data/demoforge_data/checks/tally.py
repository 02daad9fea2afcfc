"""Gathers what the checks find in each take, and makes a `Validation` of it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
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


@dataclass(frozen=True)
class TakeFindings:
    """All that the checks make of one take, before it is compared with the others."""

    name: str
    found: tuple[Issue | Skipped, ...]
    kept: bool
    traits: peers.TakeTraits | None = None
    """Only of a kept take that can be read."""
    videos: int = 0
    groups: tuple[str, ...] = ()
    is_ours: bool = False

    @classmethod
    def of(
        cls,
        name: str,
        checked: CheckedTake,
        found: Iterable[Issue | Skipped],
        videos: Mapping[str, VideoTraits],
    ) -> "TakeFindings":
        """Check a take's signals, and add that to what was `found` in its files."""
        kept, witnesses = checked.take.meta.verdict == "keep", TakeWitnesses(checked)
        found = (*found, *check_signals(checked, witnesses))
        return cls(
            name,
            tuple(_explained(each, checked) for each in found),
            kept,
            peers.TakeTraits.of(name, checked, witnesses, videos) if kept else None,
            len(checked.take.cameras),
            tuple(checked.tables),
            checked.recorded.foreign is None,
        )


class FindingTally:
    def __init__(self, limits: Thresholds, as_recorded: bool = False) -> None:
        self._limits, self._as_recorded = limits, as_recorded
        self._found: dict[str, list[Issue]] = {}
        self._skipped: dict[Skipped, dict[str, None]] = defaultdict(dict)
        self._rejected: set[str] = set()
        self._traits: list[peers.TakeTraits] = []
        self._counts = Counter(takes=0, rejected=0, videos=0)
        self._groups: set[str] = set()
        self._bad_assets: set[tuple[str, bool]] = set()
        self.has_ours = False
        """Whether demoforge wrote any of the takes."""

    def add(self, take: TakeFindings) -> None:
        self._counts.update(takes=1, rejected=0 if take.kept else 1, videos=take.videos)
        self._found[take.name] = []
        self._groups.update(take.groups)
        self.has_ours = self.has_ours or take.is_ours
        if take.traits:
            self._traits.append(take.traits)
        if not take.kept:
            self._rejected.add(take.name)
        for each in take.found:
            # A bad asset is reported for the first kept take that needs it.
            if isinstance(each, Issue) and each.check == "assets":
                if (each.message, take.kept) in self._bad_assets:
                    continue
                self._bad_assets.add((each.message, take.kept))
            self._note([(take.name, each)])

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
