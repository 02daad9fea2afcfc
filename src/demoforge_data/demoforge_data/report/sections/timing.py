"""Rates, lags and the cameras' timelines."""

from demoforge_data.report import tables
from demoforge_data.report.blocks import Block, Paragraph, Part, Section
from demoforge_data.report.data import ReportData
from demoforge_data.report.wording import counted

_RATES = (
    "Each group has its own rows and times, so align groups by t_rel_s and never by row. A take's "
    "rate is (rows - 1) / (last time - first time); the table gives the median of those, and "
    "pools the intervals (dt) of all takes."
)
_MIRRORING = (
    "The follower's joints against the leader's, at the leader's rows. Under end-effector control "
    "the two need not agree joint by joint. Train on command, not on the leader."
)
_CAMERAS = (
    "Match frames to signals through each camera's frame table, never by the video's own clock. A "
    "playback speed above 1 means that the video plays faster than the take happened."
)


def timing(report: ReportData) -> Section | None:
    stats, lag = report.stats, report.stats.timestamp_lag
    if not stats.rates:
        return None
    blocks: list[Block] = [Paragraph(_RATES), tables.rates(stats)]
    if (lags := tables.lags(stats)).rows or lag.stamped_late:
        late = [f"{group} in {counted(len(n), 'take')}" for group, n in lag.stamped_late.items()]
        more = f"Late: {', '.join(late)}." if late else lag.simulation_note or ""
        verdict = Paragraph(f"{lag.note} {more}".strip(), "issue" if late else "")
        blocks.append(Part("Lag", [verdict, lags], folded=False))
    if (mirroring := tables.mirroring(stats)).rows:
        blocks.append(Part("Leader and follower", [Paragraph(_MIRRORING), mirroring], folded=False))
    return Section("Timing", blocks)


def cameras(report: ReportData) -> Section | None:
    if not report.stats.cameras:
        return None
    return Section("Cameras", [Paragraph(_CAMERAS), tables.cameras(report.stats)])
