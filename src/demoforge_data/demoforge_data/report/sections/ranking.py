"""The takes that stand out by each measure."""

from demoforge_data.measures.definitions import MEASURES
from demoforge_data.report import tables
from demoforge_data.report.blocks import Block, Paragraph, Part, Section, Table
from demoforge_data.report.data import ReportData
from demoforge_data.report.wording import number

_MAX_RANKED = 10


def ranking(report: ReportData) -> Section | None:
    if not report.stats.takes:
        return None
    text = (
        "Each measure ranks the takes from the highest down. To choose takes by one, give mark, "
        "convert or train a condition, such as --where 'regrasps == 0'."
    )
    blocks: list[Block] = [Paragraph(text), tables.measures(report.stats)]
    return Section("Ranking", blocks + [_ranked(report, name) for name in MEASURES])


def _ranked(report: ReportData, name: str) -> Part:
    measure, known = MEASURES[name], tables.ranked(report.stats, name)
    if not known:
        return Part(measure.label, [Paragraph(f"It needs {measure.needs}.")], "Not known")
    above_zero = [take for take in known if take.measures[name]]
    top = above_zero[:_MAX_RANKED]
    rows = [
        (take.name, report.status(take), number(take.measures[name], measure.decimals))
        for take in top
    ]
    header, tones = ("Take", "Status", measure.heading), list(map(report.tone, top))
    blocks: list[Block] = [Table(header, rows, text_columns=2, tones=tones)]
    if not top:
        blocks.append(Paragraph("It is 0 in every take."))
    elif more := len(above_zero) - len(top):
        blocks.append(Paragraph(f"And {more:,} more, in the table of takes."))
    return Part(measure.label, blocks, measure.meaning)
