"""A report as one HTML page, which needs no other file and no network."""

import hashlib
from base64 import b64encode
from collections.abc import Iterator, Sequence
from pathlib import Path

import jinja2

from demoforge_data.report import wording
from demoforge_data.report.blocks import Section
from demoforge_data.report.data import ReportData

_TEMPLATES = Path(__file__).with_name("templates")


def page(report: ReportData, sections: Sequence[Section]) -> Iterator[str]:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        # Exactly `str`: the page's own markup is a subclass.
        finalize=lambda value: wording.visible(value) if type(value) is str else value,
    )
    environment.filters |= {
        "base64": _base64,
        "counted": wording.counted,
        "kind": lambda block: type(block).__name__,
    }
    script = (_TEMPLATES / "page.js").read_text(encoding="utf-8")
    yield from environment.get_template("page.html").generate(
        report=report,
        stats=report.stats,
        scope=wording.scope(report.stats),
        sections=sections,
        style=(_TEMPLATES / "page.css").read_text(encoding="utf-8"),
        script=script,
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
    )


def _base64(content: bytes) -> str:
    return b64encode(content).decode()
