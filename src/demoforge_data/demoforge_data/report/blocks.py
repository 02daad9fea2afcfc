"""What a report is made of. All of it is plain text, which each format escapes in its own way."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from demoforge_data.report.plots import Plot

Tone = Literal["good", "warning", "issue", "muted", ""]


@dataclass(frozen=True)
class Paragraph:
    text: str
    tone: Tone = ""


@dataclass(frozen=True)
class Fact:
    label: str
    value: str
    note: str = ""


@dataclass(frozen=True)
class Facts:
    items: Sequence[Fact]


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1
    """They come first. The others hold figures."""
    wraps: bool = False
    """Whether the last text column holds sentences."""
    tones: Sequence[Tone] = ()
    """One for each row, or none."""
    searchable: bool = False

    def without_blank_columns(self) -> "Table":
        kept = [i for i in range(len(self.header)) if any(row[i] for row in self.rows)]
        return Table(
            [self.header[i] for i in kept],
            [[row[i] for i in kept] for row in self.rows],
            sum(i < self.text_columns for i in kept),
            self.wraps and self.text_columns - 1 in kept,
            self.tones,
            self.searchable,
        )


@dataclass(frozen=True)
class Code:
    python: str


@dataclass(frozen=True)
class Plots:
    """A row of plots, shown on the page only."""

    plots: Sequence[Plot]
    legend: Sequence[tuple[Tone, str]] = ()


@dataclass(frozen=True)
class Thumbnail:
    time_s: float
    jpeg: bytes


@dataclass(frozen=True)
class Card:
    title: str
    caption: str
    status: str
    tone: Tone
    strips: dict[str, list[Thumbnail]]
    """By camera."""


@dataclass(frozen=True)
class Gallery:
    """Cards of thumbnails, shown on the page only."""

    cards: Sequence[Card]


@dataclass(frozen=True)
class Part:
    """Blocks under a heading of their own. On the page they fold."""

    title: str
    blocks: Sequence["Block"]
    note: str = ""
    tone: Tone = ""
    folded: bool = True


Block: TypeAlias = Paragraph | Facts | Table | Code | Plots | Gallery | Part


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    page_only: bool = False
