"""Every column of `vectors.h5`, and how to load them."""

from collections import defaultdict

from demoforge_data.report.blocks import Block, Code, Paragraph, Part, Section, Table
from demoforge_data.report.data import ReportData
from demoforge_data.report.glossary import describe_column, describe_group
from demoforge_data.report.wording import counted, number
from demoforge_data.take.contents import VECTORS
from demoforge_data.take.vectors.layout import ARM_GROUPS, FRAMES, STAMP, TIME

_LAYOUT = (
    "Each group of a take's vectors.h5 is a table with one float64 array a column, and lists them "
    "in its JSON attribute columns. Ranges pool the finite values of all takes, after trims and "
    "shifts. A sliding joint is in metres and newtons."
)
_LOADING = (
    "From the dataset's folder. This reads the take as it was recorded, without the trims and "
    "shifts in annotations/, which an export applies."
)
_HEADER = ("Column", "Unit", "Meaning", "Min", "Max", "Mean", "Std", "Not finite")


def channels(report: ReportData) -> Section | None:
    stats, groups = report.stats, defaultdict(list)
    for channel, found in stats.value_ranges.items():
        group = _group(channel, list(stats.rates))
        column = channel.removeprefix(f"{group}/")
        decimals = 1 if column in (STAMP, "t_wall") else 4
        figures = (number(f, decimals) for f in (found.min, found.max, found.mean, found.std))
        damaged = number(found.non_finite or None)
        groups[group].append(
            (column, *describe_column(group, column, stats.setup), *figures, damaged)
        )
    blocks: list[Block] = [Paragraph(_LAYOUT)]
    for group, rows in groups.items():
        table = Table(_HEADER, rows, text_columns=3).without_blank_columns()
        shape = f"{counted(len(rows), 'column')}, {counted(stats.rates[group].rows, 'row')}"
        summary = ". ".join(filter(None, (describe_group(group, stats.setup), shape)))
        blocks.append(Part(group, [table], summary))
    return Section("Channels", blocks) if groups else None


def loading(report: ReportData) -> Section | None:
    """Show how to load a group and a camera that every take has."""
    stats, dataset = report.stats, report.dataset
    common = [group for group, rate in stats.rates.items() if rate.takes == len(stats.takes)]
    if not common:
        return None
    group = next((g for g in common if g.endswith(ARM_GROUPS["joints"].name)), common[0])
    file = (dataset.take_folder(stats.takes[0].name) / VECTORS).relative_to(dataset.path)
    lines = [
        "import json\n\nimport h5py\nimport numpy as np\n",
        f"with h5py.File({str(file)!r}) as take:",
        f"    group = take[{group!r}]",
        "    columns = {name: group[name][:] for name in json.loads(group.attrs['columns'])}",
    ]
    if frames := next((g for g in common if g.endswith(FRAMES)), None):
        lines += [
            f"    frame_t = take[{frames!r}][{TIME!r}][:]\n",
            f"t = columns.pop({TIME!r})",
            "at_frames = {name: np.interp(frame_t, t, values) for name, values in columns.items()}",
        ]
    return Section("Loading", [Paragraph(_LOADING), Code("\n".join(lines))])


def _group(channel: str, groups: list[str]) -> str:
    """Find a channel's group. Either part of a channel's name may hold a slash."""
    return max((group for group in groups if channel.startswith(f"{group}/")), key=len)
