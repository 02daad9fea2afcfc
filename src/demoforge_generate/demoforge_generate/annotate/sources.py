"""Annotates a dataset's takes, and fills a pool with them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from demoforge_core.errors import DemoforgeError
from demoforge_core.text import plain
from demoforge_data.checks.findings import Issue
from demoforge_data.checks.thresholds import Thresholds
from demoforge_data.dataset.foreign import TakeSource
from demoforge_data.dataset.marks import revise
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.dataset.selection import Selection, choose_takes
from demoforge_data.dataset.soundness import refuse_invalid
from demoforge_data.take.annotations import Marks, Spans
from demoforge_data.take.vectors.layout import DERIVED
from demoforge_generate.algorithms import needs_starts
from demoforge_generate.annotate.boundaries import SignalHistory, find_spans, spans_at, with_starts
from demoforge_generate.annotate.division import with_signals
from demoforge_generate.annotate.found import refuse_other_steps
from demoforge_generate.demos.demonstration import Demonstration
from demoforge_generate.demos.pool import SourcePool
from demoforge_generate.demos.reader import DemonstrationReader
from demoforge_generate.demos.source_map import SourceMap
from demoforge_generate.run.recipe import GenerationRecipe

_MAX_LISTED = 10


@dataclass(frozen=True)
class BoundaryTimes:
    """Boundaries that were given by hand, by arm, in seconds."""

    ends: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """Of each subtask but the last."""
    starts: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """Of each skill."""


@dataclass(frozen=True)
class AnnotatedTakes:
    """What became of the takes that were asked for."""

    recipe: GenerationRecipe
    """With the subtasks that were found, if its task had none."""
    pool: SourcePool
    skipped: list[str]
    """Rejected or failed."""
    warnings: list[str]
    spans: dict[str, Spans] = field(default_factory=dict)
    by_hand: dict[str, BoundaryTimes] = field(default_factory=dict)
    unfit: dict[str, str] = field(default_factory=dict)
    """Why, by take."""


def load_sources(
    origin: DatasetReader | TakeSource,
    recipe: GenerationRecipe,
    source_map: SourceMap,
    takes: Sequence[str] = (),
    include_failed: bool = False,
    thresholds: Thresholds | None = None,
) -> AnnotatedTakes:
    """Fill a pool with the chosen takes, or refuse if any does not fit or fails validation."""
    loaded = SourceAnnotator(origin, recipe, source_map).load(takes, include_failed=include_failed)
    if loaded.spans and not recipe.task.subtasks:
        loaded.warnings.extend(f"{name} is left out: {why}" for name, why in loaded.unfit.items())
    elif loaded.unfit:
        lines = ["\n  " + plain(f"{name}: {why}") for name, why in loaded.unfit.items()]
        count = len(loaded.unfit) + len(loaded.spans) + len(loaded.skipped)
        raise DemoforgeError(
            f"{len(lines)} of {count} source take(s) do not fit. "
            f"Mend that, reject them, or choose others with --take.{''.join(lines[:_MAX_LISTED])}"
        )
    if not loaded.spans:
        reasons = "".join(f" {warning}." for warning in loaded.warnings)
        raise DemoforgeError(
            f"{origin.path} has no kept, successful take to generate from.{reasons}"
        )
    limits, names = thresholds or Thresholds(), list(loaded.spans)
    refuse_invalid(origin, names, limits, decode=False, unused=_is_unused)
    return loaded


def _is_unused(issue: Issue) -> bool:
    """Tell whether an issue is in a scene's declared layout, or in a group that repeats others."""
    return issue.check == "stale_layout" or issue.stream.startswith(DERIVED)


class SourceAnnotator:
    """Reads takes as demonstrations of a recipe's task, and divides them into its subtasks."""

    def __init__(
        self, origin: DatasetReader | TakeSource, recipe: GenerationRecipe, source_map: SourceMap
    ) -> None:
        self._origin, self._recipe, self._task = origin, recipe, recipe.task
        if recipe.task.subtasks:
            recipe.algorithm()
        self._reader = DemonstrationReader(recipe, source_map)

    def load(
        self, takes: Sequence[str], times: BoundaryTimes | None = None, include_failed: bool = False
    ) -> AnnotatedTakes:
        """Divide takes at `times`, or else at those given by hand earlier, or else by the signals.

        Args:
            takes: As for --take. With none, all.
            times: Whoever gives them means to use that take, even if it failed.
        """
        times = times or BoundaryTimes()
        include_failed = include_failed or times != BoundaryTimes()
        chosen = choose_takes(self._origin, Selection(tuple(takes)), include_failed=include_failed)
        demos, unfit = [], {}
        for name in chosen.takes:
            try:
                demos.append(self._read(name))
            except DemoforgeError as error:
                unfit[name] = str(error)
        recipe, demos = with_signals(self._recipe, demos)
        self._task = recipe.task
        if not self._task.subtasks:
            return AnnotatedTakes(
                recipe, SourcePool({}), chosen.skipped, chosen.warnings, unfit=unfit
            )
        algorithm = recipe.algorithm()
        self._needs_starts = needs_starts(self._task, algorithm)
        if times.starts and not self._needs_starts:
            raise DemoforgeError(f"{self._task.algo} has no use for starts. Add --algo skillgen.")
        pool = SourcePool(self._task.subtasks, algorithm.uses_start_signals)
        result = AnnotatedTakes(recipe, pool, chosen.skipped, chosen.warnings, unfit=unfit)
        for demo in demos:
            try:
                self._add(demo, times, result)
            except DemoforgeError as error:
                unfit[demo.name] = str(error)
        return result

    def _read(self, name: str) -> Demonstration:
        demo = self._reader.demonstration(self._origin.read(name), name)
        return replace(
            demo, instruction=self._origin.annotation(name).instruction or demo.instruction
        )

    def _add(self, demo: Demonstration, times: BoundaryTimes, result: AnnotatedTakes) -> None:
        name, marks = demo.name, self._origin.annotation(demo.name)
        if not self._recipe.task.subtasks:
            refuse_other_steps(self._task, demo)
        earlier = self._by_hand(marks)
        if earlier.ends and not times.ends:
            _refuse_trimmed_off(marks.subtasks or {}, demo)
        times = BoundaryTimes(times.ends or earlier.ends, {**earlier.starts, **times.starts})
        if times.ends:
            spans = spans_at(self._task, demo, times.ends)
        else:
            spans = self._found(demo, {a: tuple(s) for a, s in demo.subtasks.items()})
        if times.starts or self._needs_starts:
            spans = with_starts(self._task, demo, spans, times.starts)
        result.pool.add(demo, spans)
        result.spans[name], result.by_hand[name] = spans, times

    def _by_hand(self, marks: Marks) -> BoundaryTimes:
        """Give the times that were given by hand earlier, for these very signals."""
        spans = marks.subtasks or {}
        if not self._fit(spans):
            return BoundaryTimes()
        ends = {arm: [span.end_s for span in each[:-1]] for arm, each in spans.items()}
        starts = {
            arm: [span.start_s for span in each]
            for arm, each in spans.items()
            if [span.start_signal for span in each]
            == [subtask.subtask_start_signal for subtask in self._task.subtasks[arm]]
        }
        return BoundaryTimes(
            ends if marks.subtasks_by_hand else {}, starts if marks.starts_by_hand else {}
        )

    def _found(self, demo: Demonstration, own: Spans) -> Spans:
        """Find the spans by the signals. Where those are unknown, a generated take has its own."""
        signals = SignalHistory(self._task, demo)
        names = [span.signal for each in own.values() for span in each[:-1]]
        names += [span.start_signal for each in own.values() for span in each if span.start_signal]
        known = all(map(signals.known, names))
        return own if self._fit(own) and not known else find_spans(self._task, demo)

    def _fit(self, spans: Spans) -> bool:
        """Tell whether the spans were made for the task's subtasks."""
        return {arm: [span.signal for span in each] for arm, each in spans.items()} == {
            arm: [subtask.subtask_term_signal or "" for subtask in subtasks]
            for arm, subtasks in self._task.subtasks.items()
        }


def _refuse_trimmed_off(spans: Spans, demo: Demonstration) -> None:
    for span in (span for each in spans.values() for span in each[:-1]):
        if not demo.t[0] < span.end_s < demo.t[-1]:
            raise DemoforgeError(
                f"{span.signal}, given by hand at {span.end_s:.2f} s, has been trimmed off. "
                "Widen the trim, or give new times with `dataset annotate --at`."
            )


def store(dataset: DatasetReader, annotated: AnnotatedTakes) -> None:
    """Save the subtasks as one change, which `dataset mark --undo` takes back."""

    def revision(name: str, marks: Marks) -> Marks:
        times = annotated.by_hand[name]
        given = {"subtasks_by_hand": bool(times.ends), "starts_by_hand": bool(times.starts)}
        return marks.model_copy(update={"subtasks": annotated.spans[name]} | given)

    revise(dataset, list(annotated.spans), revision)
