"""A report's sections. Each is a function of `ReportData`, and gives None if it has nothing."""

from collections.abc import Callable

import numpy as np

from demoforge_data.report.blocks import Section
from demoforge_data.report.data import ReportData
from demoforge_data.report.sections import (
    channels,
    coverage,
    failures,
    generation,
    images,
    motion,
    overview,
    problems,
    ranking,
    takes,
    timing,
)

_SECTIONS: tuple[Callable[[ReportData], Section | None], ...] = (
    overview.overview,
    problems.problems,
    failures.failures,
    ranking.ranking,
    images.images,
    generation.generation,
    coverage.coverage,
    motion.motion,
    takes.takes,
    timing.timing,
    timing.cameras,
    channels.channels,
    channels.loading,
)


def sections(report: ReportData) -> list[Section]:
    # Damaged numbers are among the problems, and need no warning from NumPy.
    with np.errstate(all="ignore"):
        return [section for build in _SECTIONS if (section := build(report))]
