"""The statistics as tables, for the terminal and for both of the report's formats."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import TypeVar

from demoforge_data.measures.definitions import MEASURES
from demoforge_data.report.blocks import Fact, Table
from demoforge_data.report.wording import counted, duration, median, number, size, span
from demoforge_data.stats import DatasetStats
from demoforge_data.stats.takes import TakeStats

T = TypeVar("T")


def headline(stats: DatasetStats) -> list[Fact]:
    total = stats.aggregate
    states = {"rejected": total.rejected, "trimmed": total.trimmed}
    notes = [f"{total.kept:,} kept", *(f"{n:,} {state}" for state, n in states.items() if n)]
    notes += [f"{len(stats.unreadable):,} more unreadable"] if stats.unreadable else []
    facts = [Fact("Takes", number(total.takes), ", ".join(notes))]
    if total.duration_s:
        each = f"median {median(total.duration_s, 1)} s; {span(total.duration_s, 1)} s"
        facts.append(Fact("Duration", duration(total.total_duration_s), each))
    if judged := total.successful + total.failed:
        share = f"{100 * total.successful // judged}%"
        facts.append(
            Fact("Success", share, f"{total.successful:,} of {judged:,}, by the task's rule")
        )
    if stats.cameras:
        frames = sum(camera.frames for camera in stats.cameras.values())
        facts.append(Fact("Frames", number(frames), counted(len(stats.cameras), "camera")))
    if total.gripper_closures:
        several = len(total.takes_with_several_closures)
        again = f"repeated in {counted(several, 'take')}" if several else "never repeated in a take"
        facts.append(Fact("Gripper closures", number(total.gripper_closures), again))
    return [*facts, Fact("Size", size(total.total_bytes), "the takes' own files")]


def rates(stats: DatasetStats) -> Table:
    return _table(
        stats.rates,
        "Group",
        {
            "Takes": lambda r: number(r.takes),
            "Rows": lambda r: number(r.rows),
            "Rate (Hz)": lambda r: median(r.mean_rate_hz, 2),
            "Across takes": lambda r: span(r.mean_rate_hz, 2),
            "Median dt (ms)": lambda r: number(r.median_dt_ms, 1),
            "5th pct (ms)": lambda r: number(r.p5_dt_ms, 1),
            "Max gap (ms)": lambda r: number(r.max_gap_ms, 1),
            "1 / median (Hz)": lambda r: number(r.inverse_median_dt_hz, 1),
        },
    )


def lags(stats: DatasetStats) -> Table:
    lag = stats.timestamp_lag
    figures = (
        ("Joints behind the command (s)", lag.ur_joint_states_lag_s, 3),
        ("Joint error, unshifted (rad)", lag.residual_rad_at_zero, 4),
        ("Joint error, at that lag (rad)", lag.residual_rad_at_lag, 4),
        ("Tool speed behind joint speed (s)", lag.tcp_pose_speed_lag_s, 3),
        ("Offset between the robot's rows (ms)", lag.row_offset_ms, 1),
    )
    rows = [[name, median(s, digits), span(s, digits)] for name, s, digits in figures if s]
    return Table(("Measure", "Median", "Across takes"), rows)


def mirroring(stats: DatasetStats) -> Table:
    arms = stats.leader_vs_follower
    return _table(
        {f"{arm}/{j}" if len(arms) > 1 else j: m for arm in arms for j, m in arms[arm].items()},
        "Joint",
        {
            "Correlation": lambda m: number(m.correlation, 3),
            "Across takes": lambda m: span(m.take_correlation, 3),
            "Mean offset (rad)": lambda m: number(m.offset_mean_rad, 4),
            "Its std (rad)": lambda m: number(m.offset_std_rad, 4),
        },
    )


def cameras(stats: DatasetStats) -> Table:
    """Tabulate the cameras, with a column for each."""
    table = _table(
        stats.cameras,
        "Camera",
        {
            "Video": lambda c: "; ".join(map(str, c.formats)),
            "Frames": lambda c: number(c.frames),
            "Measured rate (Hz)": lambda c: median(c.mean_rate_hz, 2),
            "Rate across takes (Hz)": lambda c: span(c.mean_rate_hz, 2),
            "Median dt (ms)": lambda c: number(c.median_dt_ms, 1),
            "Max dt (ms)": lambda c: number(c.max_dt_ms, 1),
            "Playback speed": lambda c: span(c.playback_speed, 2),
            "Farthest from a state row (s)": lambda c: number(c.max_state_lookup_dt_s, 4),
            "Readable videos": lambda c: number(c.videos),
            "Videos that match their table": lambda c: number(c.videos_matching_table),
            "Takes whose count is not the first camera's": lambda c: (
                f"{c.takes_with_other_count:,} (by {span(c.count_difference)})"
                if c.takes_with_other_count
                else "0"
            ),
        },
    )
    header, *rows = list(zip(table.header, *table.rows, strict=True)) or [()]
    return Table(header, rows)


def measures(stats: DatasetStats) -> Table:
    """Tabulate each measure over the takes, with the take in which it is highest."""
    rows = []
    for name, measure in MEASURES.items():
        spread, known = stats.aggregate.measures[name], ranked(stats, name)
        digits, count = measure.decimals, f"{len(known):,} of {len(stats.takes):,}"
        highest = known[0].name if spread and spread.max > spread.min else ""
        # The median of whole numbers may be a half.
        middle = median(spread, digits or 1) or "unknown"
        rows.append([name, measure.unit, highest, middle, span(spread, digits), count])
    header = ("Measure", "Unit", "Highest in", "Median", "Across takes", "Known of")
    return Table(header, rows if stats.takes else [], text_columns=3).without_blank_columns()


def ranked(stats: DatasetStats, measure: str) -> list[TakeStats]:
    """List the takes of which a measure is known, from the highest down."""
    known = [take for take in stats.takes if take.measures[measure] is not None]
    return sorted(known, key=lambda take: -(take.measures[measure] or 0))


def take_measures(stats: DatasetStats) -> Table:
    return _table({take.name: take for take in stats.takes}, "Take", _measure_columns(*MEASURES))


def _measure_columns(*names: str) -> dict[str, Callable[[TakeStats], str]]:
    def column(name: str) -> Callable[[TakeStats], str]:
        return lambda take: number(take.measures[name], MEASURES[name].decimals)

    return {MEASURES[name].heading: column(name) for name in names}


def takes(
    stats: DatasetStats,
    status: Callable[[TakeStats], str] | None = None,
    measured: Iterable[str] = (),
) -> Table:
    """Tabulate the takes. The figures of several cameras or arms stand side by side.

    Args:
        measured: The measures that get a column.
    """
    several = len(stats.aggregate.instructions) > 1
    texts: dict[str, Callable[[TakeStats], str]] = {
        "Status": status or (lambda t: "rejected" if t.verdict == "reject" else ""),
        "Success": lambda t: {True: "yes", False: "no", None: ""}[t.success],
        "Operator": lambda t: t.operator,
        "Instruction": lambda t: t.instruction if several else "",
    }
    figures: dict[str, Callable[[TakeStats], str]] = {
        "Seconds": lambda t: number(t.duration_s, 2) + (" (trimmed)" if t.trimmed else ""),
        **_measure_columns(*measured),
        "Frames": lambda t: _each(c.frames for c in t.cameras.values()),
        "Camera Hz": lambda t: _each((c.rate_hz for c in t.cameras.values()), 2),
        "Robot Hz": lambda t: _each((a.robot_rate_hz for a in t.arms.values()), 1),
        "Lag (s)": lambda t: _each(
            (a.timestamp_lag.ur_joint_states_lag_s for a in t.arms.values()), 3
        ),
        "Closures": lambda t: _each(a.gripper_closures for a in t.arms.values()),
        "Max grip": lambda t: _each((a.max_grip_pos for a in t.arms.values()), 4),
    }
    by_name = {take.name: take for take in stats.takes}
    return replace(_table(by_name, "Take", texts | figures, 1 + len(texts)), searchable=True)


def _each(values: Iterable[float | None], decimals: int = 0) -> str:
    texts = [number(value, decimals) for value in values]
    return " / ".join(text or "-" for text in texts) if any(texts) else ""


def _table(
    items: Mapping[str, T], first: str, columns: Mapping[str, Callable[[T], str]], texts: int = 1
) -> Table:
    rows = [[name, *(cell(item) for cell in columns.values())] for name, item in items.items()]
    return Table((first, *columns), rows, texts).without_blank_columns()
