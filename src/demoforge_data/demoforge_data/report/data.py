"""All the figures and findings that a report is made from."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from demoforge_data.checks import Issue, Validation
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.report.blocks import Tone
from demoforge_data.report.wording import counted
from demoforge_data.stats import DatasetStats
from demoforge_data.stats.measuring import without_place
from demoforge_data.stats.takes import TakeStats

# So that neither the page's images nor the memory for them grow with the dataset.
_MAX_SAMPLED = 24
_MAX_FAULTY = 8
_TONES: dict[Tone, str] = {
    "": "no finding",
    "warning": "warning, or failed",
    "issue": "issue",
    "muted": "rejected",
}


@dataclass(frozen=True)
class ReportData:
    dataset: DatasetReader
    stats: DatasetStats
    issues: list[Issue]
    warnings: list[Issue]
    decoded: bool
    skipped_checks: list[str]

    @classmethod
    def of(
        cls, dataset: DatasetReader, stats: DatasetStats, validation: Validation, decoded: bool
    ) -> Self:
        issues, warnings = (
            [replace(each, message=without_place(each.message, dataset)) for each in found]
            for found in (validation.issues, validation.warnings)
        )
        return cls(dataset, stats, issues, warnings, decoded, validation.skipped_lines())

    @cached_property
    def usable(self) -> int:
        """How many takes are neither rejected nor failed, as those that get exported are."""
        return sum(t.verdict == "keep" and t.success is not False for t in self.stats.takes)

    def badges(self) -> list[tuple[Tone, str]]:
        """Sum the dataset up. It is green only if it is valid and has takes to use."""
        total, badges = self.stats.aggregate, list[tuple[Tone, str]]()
        if self.issues:
            badges.append(("issue", counted(len(self.issues), "issue")))
        elif self.usable:
            badges.append(("good", "valid"))
        if total.takes and total.failed == total.takes:
            badges.append(("issue", "every take failed"))
        else:
            if not self.usable:
                badges.append(("issue", "no usable take"))
            if total.failed:
                badges.append(("warning", f"{total.failed:,} of {total.takes:,} failed"))
        if self.warnings:
            badges.append(("warning", counted(len(self.warnings), "warning")))
        return badges

    def tone(self, take: TakeStats) -> Tone:
        issues, warnings = self._findings
        if take.verdict == "reject":
            return "muted"
        if issues[take.name]:
            return "issue"
        return "warning" if warnings[take.name] or take.success is False else ""

    def status(self, take: TakeStats) -> str:
        states = ["rejected"] if take.verdict == "reject" else []
        if take.success is False:
            states.append("failed")
        for noun, counts in zip(("issue", "warning"), self._findings, strict=True):
            if counts[take.name]:
                states.append(counted(counts[take.name], noun))
        return ", ".join(states) or "ok"

    def legend(self) -> list[tuple[Tone, str]]:
        """List the tones in use with their meanings, or none if every take looks alike."""
        used = set(map(self.tone, self.stats.takes))
        return [(tone, text) for tone, text in _TONES.items() if tone in used and used != {""}]

    @cached_property
    def sample(self) -> list[TakeStats]:
        """The takes to show: some with issues, the extremes, and the rest evenly spaced."""
        takes, total = self.stats.takes, self.stats.aggregate
        faulty = [take.name for take in takes if self.tone(take) == "issue"][:_MAX_FAULTY]
        chosen = {*faulty, total.shortest_take, total.longest_take} - {None}
        others = [take.name for take in takes if take.name not in chosen]
        places = np.linspace(0, len(others) - 1, min(_MAX_SAMPLED - len(chosen), len(others)))
        chosen |= {others[round(place)] for place in places}
        return [take for take in takes if take.name in chosen]

    def sample_note(self) -> str:
        if len(self.sample) == len(self.stats.takes):
            return ""
        return (
            f" These are {len(self.sample)} of the {len(self.stats.takes):,} takes: the shortest, "
            f"the longest, up to {_MAX_FAULTY} with issues, and the rest evenly spaced."
        )

    @cached_property
    def _findings(self) -> tuple[Counter[str], Counter[str]]:
        return Counter(i.take for i in self.issues), Counter(i.take for i in self.warnings)
