"""What the cameras saw."""

from contextlib import suppress

from demoforge_core.errors import DemoforgeError
from demoforge_data.report.blocks import Card, Gallery, Paragraph, Section, Thumbnail
from demoforge_data.report.data import ReportData
from demoforge_data.report.thumbnails import thumbnails
from demoforge_data.report.wording import duration
from demoforge_data.stats.takes import TakeStats


def images(report: ReportData) -> Section | None:
    cards = [_card(report, take) for take in report.sample if take.cameras]
    if not cards:
        return None
    text = "Each camera, from a take's first frame to its last." + report.sample_note()
    return Section("Images", [Paragraph(text), Gallery(cards)], page_only=True)


def _card(report: ReportData, take: TakeStats) -> Card:
    dataset = report.dataset
    strips: dict[str, list[Thumbnail]] = {camera: [] for camera in take.cameras}
    # What is wrong with a take is told among the problems.
    with suppress(DemoforgeError):
        for camera, frames in dataset.read(take.name).cameras.items():
            with suppress(DemoforgeError):
                strips[camera] = thumbnails(dataset.video(take.name, camera), frames)
    caption = " · ".join(filter(None, (duration(take.duration_s), take.operator, take.instruction)))
    return Card(take.name, caption, report.status(take), report.tone(take), strips)
