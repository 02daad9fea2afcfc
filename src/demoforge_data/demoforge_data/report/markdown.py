"""A report as a data dictionary in Markdown."""

import re
from collections.abc import Iterable, Iterator, Sequence

from demoforge_data.report.blocks import Block, Code, Facts, Paragraph, Part, Section, Table
from demoforge_data.report.wording import scope, visible
from demoforge_data.stats import DatasetStats

_MARKUP = re.compile(
    r"""[\\`*\[\]<>&|~#$@{}]
    | (?<![^\W_])_ | _(?![^\W_])  # within a word, an underscore is only itself
    | :(?=//) | (?<=www)\.        # links that GitHub would make by itself
    | ^[-+=](?![\d.])""",
    re.VERBOSE | re.IGNORECASE,
)


def markdown(stats: DatasetStats, sections: Sequence[Section]) -> Iterator[str]:
    yield f"<!-- {stats.generator} -->\n\n# Data dictionary: {_text(stats.dataset)}\n\n"
    yield f"Measured from the files on {stats.measured_at[:10]}: {_text(scope(stats))}.\n"
    for section in sections:
        if not section.page_only:
            yield f"\n## {_text(section.title)}\n"
            yield from _blocks(section.blocks)


def _blocks(blocks: Iterable[Block]) -> Iterator[str]:
    for block in blocks:
        match block:
            case Paragraph():
                yield f"\n{_text(block.text)}\n"
            case Facts():
                yield "\n"
                for fact in block.items:
                    note = f" ({_text(fact.note)})" if fact.note else ""
                    yield f"- **{_text(fact.label)}:** {_text(fact.value)}{note}\n"
            case Table() if block.rows:
                figures = len(block.header) - block.text_columns
                yield f"\n{_row(block.header)}|{'---|' * block.text_columns}{'--:|' * figures}\n"
                yield from map(_row, block.rows)
            case Code():
                fence = "`" * max(3, 1 + max(map(len, re.findall("`*", block.python))))
                yield f"\n{fence}python\n{block.python}\n{fence}\n"
            case Part():
                yield f"\n### {_text(block.title)}\n"
                yield f"\n{_text(block.note)}.\n" if block.note else ""
                yield from _blocks(block.blocks)


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(_text, cells))} |\n"


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", visible(text))
