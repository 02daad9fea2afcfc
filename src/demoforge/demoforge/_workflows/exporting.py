"""Checks the chosen takes of one or more datasets, and writes them in either kind of format."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from demoforge._workflows.inputs import asset_folders
from demoforge._workflows.progress import ProgressReporter
from demoforge_core.errors import DemoforgeError
from demoforge_data.checks import Thresholds
from demoforge_data.dataset.mix import MixPart
from demoforge_data.dataset.soundness import refuse_invalid
from demoforge_data.features.settings import ExportSettings
from demoforge_data.files.output import Output
from demoforge_formats.exports import convert
from demoforge_formats.exports.base import Exporter
from demoforge_formats.exports.mixing import refuse_unknown
from demoforge_formats.exports.parts import ExportPart, WrittenExport, export_parts, with_shares
from demoforge_formats.exports.planning import plan_export
from demoforge_formats.lerobot.so_calibrations import JointForm
from demoforge_formats.registry import find_exporter

_Write = Callable[[Path, Callable[[], None]], WrittenExport]
"""Writes an export at a path, and calls back after each take."""


@dataclass(frozen=True)
class ExportRun:
    mix: Sequence[MixPart]
    settings: ExportSettings
    thresholds: Thresholds | None
    """None if the takes have been validated already."""
    reporter: ProgressReporter
    robot_units: JointForm | None = None
    assets: Sequence[Path] = ()

    def write(self, to: str, output: Output) -> tuple[list[ExportPart], WrittenExport]:
        """Return the datasets, with how often each take was written, and what was written."""
        for part in self.mix:
            _refuse_none(part)
        parts, exporter = export_parts(self.mix), find_exporter(to)
        refuse_unknown(parts)
        if issubclass(exporter, Exporter):
            parts, write = self._action_writer(parts, exporter)
        else:
            parts, write = self._pose_writer(parts)
        try:
            with output.writing() as location:
                return parts, write(location, self._counter("writing"))
        except KeyboardInterrupt as error:
            error.add_note("Interrupted. Nothing was written.")
            raise

    def _action_writer(
        self, parts: list[ExportPart], exporter: type[Exporter]
    ) -> tuple[list[ExportPart], _Write]:
        try:
            plan = plan_export(parts, exporter, self.settings, self.robot_units)
            parts = with_shares(
                parts, lambda part, name: len(convert.read_episode(part, name, exporter, plan))
            )
        except DemoforgeError:
            # Settings are refused before the long check, but a damaged take with all the others.
            try:
                for part in parts:
                    refuse_invalid(part.dataset, part.takes[:1], self.thresholds or Thresholds())
            except DemoforgeError:
                self._validate(decode=True)
            raise
        self._validate(decode=True)
        return parts, lambda path, advance: convert.convert(parts, exporter, plan, path, advance)

    def _pose_writer(self, parts: list[ExportPart]) -> tuple[list[ExportPart], _Write]:
        from demoforge_formats.isaac_episodes.exporter import EpisodesExport

        export = EpisodesExport(self.settings, asset_folders(self.assets))
        self._validate(decode=False)
        step_s = 1 / self.settings.rate_hz
        parts = with_shares(parts, lambda part, name: part.dataset.meta(name).duration_s + step_s)
        return parts, lambda path, advance: export.write(parts, path, advance)

    def _validate(self, decode: bool) -> None:
        if self.thresholds is not None:
            advance = self._counter("checking")
            for part in self.mix:
                refuse_invalid(part.dataset, part.takes, self.thresholds, decode, advance)

    def _counter(self, stage: str) -> Callable[[], None]:
        return self.reporter.counter(stage, sum(len(part.takes) for part in self.mix))


def describe_left_out(counts: dict[str, int]) -> str:
    filtered = f", {counts['filtered']} by the filters" if counts["filtered"] else ""
    return f"Left out: {counts['rejected']} rejected, {counts['failed']} failed{filtered}."


def _refuse_none(part: MixPart) -> None:
    dataset, chosen = part.dataset, part.chosen
    if not chosen.takes:
        flags = [f"--include-{why}" for why in ("rejected", "failed") if chosen.left_out[why]]
        fix = f" Add {' and '.join(flags)} to export them." if flags else ""
        reasons = "".join(f"\n  {warning}." for warning in chosen.warnings)
        left_out = describe_left_out(chosen.left_out)
        raise DemoforgeError(f"{dataset.path} has no take to export. {left_out}{fix}{reasons}")
