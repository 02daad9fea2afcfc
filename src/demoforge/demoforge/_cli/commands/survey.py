"""`demoforge dataset list` and `inspect`."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml
from rich import filesize

from demoforge._cli.options import DatasetArgument, Json, Limit, MappingOption
from demoforge._cli.output import print_json, print_table
from demoforge_core.errors import DemoforgeError
from demoforge_core.text import plain

if TYPE_CHECKING:
    from demoforge_data.dataset.foreign import TakeSource
    from demoforge_data.dataset.metadata import TakeSummary
    from demoforge_data.dataset.reader import DatasetReader
    from demoforge_data.dataset.synthetic_images import SyntheticTree
    from demoforge_data.take.contents import Take

_LISTED = ("name", "created", "kind", "status", "task", "takes")


def list_(limit: Limit = None, json: Json = False) -> None:
    """List the datasets under ./datasets, newest first."""
    from demoforge_data.dataset.catalog import datasets_folder, list_datasets

    entries = [_entry(dataset) for dataset in list_datasets()[:limit]]
    if json:
        print_json(entries)
    elif entries:
        header = (*_LISTED, "source") if any("source" in entry for entry in entries) else _LISTED
        rows = (entry | entry.get("counts", {}) for entry in entries)
        print_table(header, ([row.get(key, "") for key in header] for row in rows))
    else:
        print(f"No datasets in {plain(datasets_folder())}/. Make one with: demoforge demo")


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
        _inspect_source(found, download_details(dataset), json)


def _inspect_dataset(found: "DatasetReader", json: bool) -> None:
    from demoforge_data.dataset.own_files import LISTED_FILES
    from demoforge_record.bags.folders import BagFolders

    metadata, bags = found.metadata(), BagFolders(found.path)
    takes = [found.summary(name) for name in found.take_names()]
    counts = _counts(takes) | {
        "bags": len(bags.finished()),
        "open_bags": len(bags.open()),
        "discarded_bags": len(bags.discarded()),
    }
    document = metadata.model_copy(update={"takes": tuple(takes)}).model_dump(mode="json")
    totals, extra = _totals(found.path, takes), dict(metadata.model_extra or {})
    for stated in (document, extra):
        stated.pop(LISTED_FILES, None)
    if json:
        print_json({"path": found.path} | document | {"counts": counts} | totals | _run(extra))
        return
    print(f"Dataset {plain(found.path.absolute())}")
    _print_lines({key: document[key] for key in _LISTED[:-1]} | metadata.provenance | extra)
    _print_run(extra)
    _print_totals(counts, totals)
    print_takes(takes)


def _inspect_tree(tree: "SyntheticTree", json: bool) -> None:
    stated, totals = tree.metadata, _totals(tree.path, ())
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


def _inspect_source(source: "TakeSource", download: dict[str, object], json: bool) -> None:
    from demoforge_data.dataset.metadata import TakeSummary

    takes, streams = [], set()
    for name in source.take_names():
        try:
            take = source.read(name)
        except DemoforgeError as error:
            takes.append(TakeSummary(name=name, problems=(str(error),)))
        else:
            takes.append(TakeSummary.of(name, take.meta))
            streams.update(_streams(take))
    counts, totals = _counts(takes), _totals(source.path, takes)
    details = download | source.details()
    remarks = {"issues": source.issues(), "warnings": source.warnings()}
    if json:
        listed = {"takes": [t.model_dump(mode="json") for t in takes], "streams": sorted(streams)}
        head = {"path": source.path, "format": source.format}
        print_json(head | details | listed | {"counts": counts} | totals | remarks | _run(details))
        return
    print(f"{'Dataset' if 'run_id' in details else source.format} {plain(source.path.absolute())}")
    topics, proposal = details.pop("topics", None), details.pop("mapping", None)
    _print_lines(details | {"streams": sorted(streams)})
    _print_run(details)
    _print_totals(counts, totals)
    if isinstance(topics, list) and topics:
        print_table(("topic", "type", "messages"), (list(topic.values()) for topic in topics))
    print_takes(takes)
    for text in (*remarks["issues"], *remarks["warnings"]):
        print(f"Warning: {plain(text)}")
    if proposal:
        print("\n# A mapping to check, save and give to `dataset import --mapping`:")
        print(yaml.safe_dump(proposal, sort_keys=False, default_flow_style=None), end="")


def _run(details: Mapping[str, object]) -> dict[str, dict[str, str]]:
    """Describe the tracked run that made a dataset, if one did."""
    from demoforge._runs.record import status_of

    run_id = details.get("run_id")
    return {"run": {"id": run_id, "status": status_of(run_id)}} if isinstance(run_id, str) else {}


def _print_run(details: Mapping[str, object]) -> None:
    for run in _run(details).values():
        print(plain(f"  Run: {run['id']} ({run['status']})"))


def _streams(take: "Take") -> list[str]:
    arms = [f"{arm}/{k}" for arm, held in take.arms.items() for k, s in vars(held).items() if s]
    others = {"cameras": [*take.cameras], "objects": [*take.objects], "channels": [*take.channels]}
    return arms + [f"{kind}/{name}" for kind, names in others.items() for name in names]


def _counts(takes: Sequence["TakeSummary"]) -> dict[str, int]:
    return {
        "takes": len(takes),
        "kept": sum(take.verdict == "keep" for take in takes),
        "successful": sum(bool(take.success) for take in takes),
    }


def _totals(path: Path, takes: Sequence["TakeSummary"]) -> dict[str, float]:
    """Count the files and their bytes. A link counts as itself, wherever it leads."""
    below = [Path(folder, name) for folder, _, names in os.walk(path) for name in names]
    sizes = [path.stat().st_size] if path.is_file() else []
    for file in below:
        # A recorder may be moving it.
        with suppress(OSError):
            sizes.append(file.lstat().st_size)
    duration_s = sum(take.duration_s for take in takes)
    return {"duration_s": duration_s, "files": len(sizes), "bytes": sum(sizes)}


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


def _entry(dataset: "DatasetReader") -> dict[str, Any]:
    """Describe a dataset for the list, under its folder's name, which is what DATASET matches."""
    entry = {"name": dataset.path.name, "path": dataset.path}
    try:
        metadata = dataset.metadata()
    except DemoforgeError as error:
        return entry | {"status": "unreadable", "error": str(error)}
    described = metadata.model_dump(mode="json", include={*_LISTED, "source"} - {"name", "takes"})
    return entry | described | {"counts": {"takes": len(dataset.take_names())}}
