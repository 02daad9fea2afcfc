"""What is known of a dataset's takes while they are being checked."""

from dataclasses import dataclass, field

from demoforge_data.checks import Issue, Skipped
from demoforge_data.checks.tally import TakeFindings
from demoforge_data.dataset.metadata import TakeSummary
from demoforge_data.measures.definitions import TakeMeasures
from demoforge_data.measures.failure import TakeFailure
from demoforge_data.measures.take import MeasuredTake


@dataclass(frozen=True)
class SurveyedTake:
    """What is worked out from one take alone. It is what the cache holds."""

    summary: TakeSummary
    findings: TakeFindings
    measured: MeasuredTake
    is_complete: bool
    """Whether its videos, if it has any, were looked at too."""
    trimmed: bool = False
    failure: TakeFailure | None = None


@dataclass(frozen=True)
class SurveyResult:
    """All that is known at one moment. It never changes, so any thread may read it."""

    names: list[str]
    takes: dict[str, SurveyedTake] = field(default_factory=dict)
    """Those that have been checked as they are now."""
    findings: dict[str, list[Issue]] = field(default_factory=dict)
    """By take."""
    overall: list[Issue] = field(default_factory=list)
    """The findings that belong to no take on the disk."""
    skipped: list[Skipped] = field(default_factory=list)
    measures: dict[str, TakeMeasures] = field(default_factory=dict)

    @property
    def unchecked(self) -> int:
        return len(self.names) - len(self.takes)

    @property
    def undecoded(self) -> int:
        return sum(not take.is_complete for take in self.takes.values())
