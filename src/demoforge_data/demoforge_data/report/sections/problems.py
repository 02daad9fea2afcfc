"""What validation found, and whether any take can be used."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from demoforge_data.checks import Issue
from demoforge_data.report.blocks import Block, Paragraph, Part, Section, Table, Tone
from demoforge_data.report.data import ReportData
from demoforge_data.report.wording import counted, number

_MAX_A_CHECK = 100
_MAX_UNFOLDED = 8
_TITLES = {"problems": "Noted while recording", "non_finite": "NaN or infinity"}


def problems(report: ReportData) -> Section:
    issues, warnings = report.issues, report.warnings
    if issues:
        found = Paragraph(
            f"Validation fails, with {counted(len(issues), 'issue')}. Mend or reject the takes "
            "below before training on this data.",
            "issue",
        )
    elif warnings:
        text = f"Validation passes, with {counted(len(warnings), 'warning')} worth a look."
        found = Paragraph(text, "warning")
    else:
        tone: Tone = "good" if report.usable else "muted"
        found = Paragraph("Validation passes, with no issue and no warning.", tone)
    blocks: list[Block] = [found]
    if not report.usable:
        text = "No take can be used: each one is failed, rejected or unreadable."
        blocks.insert(0, Paragraph(text, "issue"))
    if report.stats.cameras and not report.decoded:
        blocks.append(Paragraph("The videos were not searched for black or frozen images."))
    # Validation names the others.
    named = {each.take for each in (*issues, *warnings) if each.check == "unreadable"}
    if left_out := [row for row in report.stats.unreadable.items() if row[0] not in named]:
        table = Table(("Take", "Why"), left_out, text_columns=2, wraps=True)
        note = f"{counted(len(left_out), 'take')} that cannot be measured"
        blocks.append(Part("Left out", [table], note, "issue", len(left_out) > _MAX_UNFOLDED))
    blocks += _by_check(issues, "issue", len(issues) > _MAX_UNFOLDED)
    blocks += _by_check(warnings, "warning", len(issues) + len(warnings) > _MAX_UNFOLDED)
    if lines := report.skipped_checks:
        table = Table(("Checks, takes and reason",), [(line,) for line in lines], 1, wraps=True)
        blocks.append(Part("Checks that could not run", [table], folded=True))
    return Section("Problems", blocks)


def _by_check(findings: Sequence[Issue], tone: Tone, folded: bool) -> Iterator[Part]:
    groups = defaultdict(list)
    for finding in findings:
        groups[finding.check].append(finding)
    for check, found in groups.items():
        rows = [
            (each.take, each.stream, _when(each.time_s), each.message)
            for each in found[:_MAX_A_CHECK]
        ]
        table = Table(("Take", "Stream", "When", "Finding"), rows, text_columns=4, wraps=True)
        blocks: list[Block] = [table.without_blank_columns()]
        if more := len(found) - len(rows):
            blocks.append(Paragraph(f"And {more:,} more. For all: demoforge dataset validate"))
        takes = len({each.take for each in found if each.take})
        note = counted(len(found), tone) + (f" in {counted(takes, 'take')}" if takes else "")
        title = _TITLES.get(check) or check.replace("_", " ").capitalize()
        yield Part(title, blocks, note, tone, folded)


def _when(time_s: float | None) -> str:
    return "" if time_s is None else f"at {number(time_s, 3)} s"
