"""`demoforge dataset inspect`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import yaml
from rich import filesize

from demoforge._cli.options import DatasetArgument, Json, MappingOption
from demoforge._cli.output import print_json, print_table
from demoforge_core.text import plain

if TYPE_CHECKING:
    from demoforge_data.dataset.foreign import TakeSource
    from demoforge_data.dataset.metadata import TakeSummary
    from demoforge_data.dataset.reader import DatasetReader
    from demoforge_data.dataset.synthetic_images import SyntheticTree
    from demoforge_data.take.units.survey import UnitsSurvey

_HEADLINE = ("name", "created", "kind", "status", "task")


def inspect(
    dataset: DatasetArgument = "latest", mapping: MappingOption = None, json: Json = False
) -> None:
    """Show what a dataset holds, or anything that `import` reads."""
    from demoforge._workflows.inputs import find_images, open_any
    from demoforge._workflows.sharing.downloaded import download_details
    from demoforge_data.dataset.reader import DatasetReader
    from demoforge_data.dataset.synthetic_images import SyntheticTree
    from demoforge_formats.base import ReadOptions

    found = find_images(dataset) or open_any(dataset, ReadOptions(mapping))
    if isinstance(found, SyntheticTree):
        _inspect_tree(found, json)
    elif isinstance(found, DatasetReader):
        _inspect_dataset(found, json)
    else:
        _inspect_foreign(found, download_details(dataset), json)


def _inspect_dataset(found: "DatasetReader", json: bool) -> None:
    from demoforge._workflows.survey import count_takes, measure_totals, survey_units
    from demoforge_data.dataset.own_files import LISTED_FILES
    from demoforge_record.bags.folders import BagFolders

    metadata, bags = found.metadata(), BagFolders(found.path)
    takes = [found.summary(name) for name in found.take_names()]
    counts = count_takes(takes) | {
        "bags": len(bags.finished()),
        "open_bags": len(bags.open()),
        "discarded_bags": len(bags.discarded()),
    }
    document = metadata.model_copy(update={"takes": tuple(takes)}).model_dump(mode="json")
    totals, extra = measure_totals(found.path, takes), dict(metadata.model_extra or {})
    for stated in (document, extra):
        stated.pop(LISTED_FILES, None)
    units = survey_units(found, takes)
    if json:
        document |= {"counts": counts} | _units(units)
        print_json({"path": found.path} | document | totals | _run(extra))
        return
    print(f"Dataset {plain(found.path.absolute())}")
    _print_lines({key: document[key] for key in _HEADLINE} | metadata.provenance | extra)
    _print_run(extra)
    _print_totals(counts, totals)
    _print_lines({"unknown": units.unknown})
    print_takes(takes)
    _print_proposal(units.proposal())


def _inspect_tree(tree: "SyntheticTree", json: bool) -> None:
    from demoforge._workflows.survey import measure_totals

    stated, totals = tree.metadata, measure_totals(tree.path, ())
    name, generator = (
        value if isinstance(value := stated.get(key), str) else None
        for key in ("name", "generator")
    )
    if json:
        episodes = {"episodes_declared": tree.declared, "episodes_produced": tree.produced}
        sizes = {"counts": tree.counts, "files": totals["files"], "bytes": totals["bytes"]}
        rest = {"elapsed": tree.elapsed_s(), "run": _run(stated).get("run")}
        print_json(
            {"path": tree.path, "name": name, "generator": generator, **episodes, **sizes, **rest}
        )
        return
    declared = "" if tree.declared is None else f", {tree.declared} declared"
    print(plain(f"{name or tree.path.name} {tree.path.absolute()}"))
    _print_lines(
        {
            "generator": generator or "",
            "episodes": f"{tree.produced} produced{declared}",
            "size": filesize.decimal(int(totals["bytes"])),
            "elapsed": "" if (elapsed_s := tree.elapsed_s()) is None else f"{elapsed_s}s",
            "problem": tree.fault,
        }
    )
    _print_run(stated)
    print_table(("directory", "files"), tree.counts.items())


def _inspect_foreign(source: "TakeSource", download: dict[str, object], json: bool) -> None:
    from demoforge._workflows.survey import count_takes, measure_totals, summarise_foreign

    takes, streams, units = summarise_foreign(source)
    counts, totals = count_takes(takes), measure_totals(source.path, takes)
    details = download | source.details()
    remarks = {"issues": source.issues(), "warnings": source.warnings()}
    if json:
        listed = {"takes": [t.model_dump(mode="json") for t in takes], "streams": streams}
        head = {"path": source.path, "format": source.format} | _units(units)
        print_json(head | details | listed | {"counts": counts} | totals | remarks | _run(details))
        return
    print(f"{'Dataset' if 'run_id' in details else source.format} {plain(source.path.absolute())}")
    topics, proposal = details.pop("topics", None), details.pop("mapping", None)
    _print_lines(details | {"streams": streams, "unknown": units.unknown})
    _print_run(details)
    _print_totals(counts, totals)
    if isinstance(topics, list) and topics:
        print_table(("topic", "type", "messages"), (list(topic.values()) for topic in topics))
    print_takes(takes)
    for text in (*remarks["issues"], *remarks["warnings"]):
        print(f"Warning: {plain(text)}")
    if proposal:
        _print_proposal(yaml.safe_dump(proposal, sort_keys=False, default_flow_style=None))
    else:
        _print_proposal(units.proposal())


def _units(units: "UnitsSurvey") -> dict[str, object]:
    proposal = yaml.safe_load(units.proposal())
    return {"unknown": units.unknown} | ({"mapping": proposal} if proposal else {})


def _print_proposal(text: str) -> None:
    from demoforge_data.take.units.proposal import HEADING

    if text:
        print(f"\n{HEADING}\n{text}", end="")


def _run(details: Mapping[str, object]) -> dict[str, dict[str, str]]:
    """Describe the tracked run that made a dataset, if one did."""
    from demoforge._runs.record import status_of

    run_id = details.get("run_id")
    return {"run": {"id": run_id, "status": status_of(run_id)}} if isinstance(run_id, str) else {}


def _print_run(details: Mapping[str, object]) -> None:
    for run in _run(details).values():
        print(plain(f"  Run: {run['id']} ({run['status']})"))


def _print_totals(counts: Mapping[str, int], totals: Mapping[str, float]) -> None:
    holds = ", ".join(f"{n} {name.replace('_', ' ')}" for name, n in counts.items() if n)
    size = f"{filesize.decimal(int(totals['bytes']))} in {totals['files']} files"
    duration = f"{totals['duration_s']:.1f} s" if counts["takes"] else ""
    _print_lines({"holds": holds or "no takes", "duration": duration, "size": size})


def _print_lines(lines: Mapping[str, object]) -> None:
    for key, value in lines.items():
        if isinstance(value, dict):
            value = [f"{name} ({each})" for name, each in value.items()]
        if text := ", ".join(map(str, value)) if isinstance(value, list) else str(value):
            print(f"  {plain(key)}: {plain(text)}")


def print_takes(takes: Sequence["TakeSummary"]) -> None:
    header = ("take", "seconds", "source", "verdict", "success", "operator", "problems")
    if takes:
        print_table(header, map(_row, takes))


def _row(take: "TakeSummary") -> tuple[str, ...]:
    success = {True: "yes", False: "no", None: ""}[take.success]
    seconds, problems = f"{take.duration_s:.1f}", "; ".join(take.problems)
    return take.name, seconds, take.source, take.verdict, success, take.operator, problems
