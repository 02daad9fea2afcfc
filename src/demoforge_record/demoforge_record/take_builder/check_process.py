"""Validates one take, and prints its issues as JSON. `CheckQueue` runs it as a process."""

import json
import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_data.checks import Issue, validate, validate_take
from demoforge_data.dataset.reader import DatasetReader
from demoforge_record.bags.folders import BagFolders
from demoforge_record.take_builder.rig_bag import RigBag


def check_bag(dataset: Path, take: str) -> list[str]:
    """List the issues of a take that is still a bag: all but those of its videos."""
    try:
        found = validate_take(RigBag(BagFolders(dataset).place(take)).take(take))
    except DemoforgeError as error:
        # Others may record the verdict, and should not learn this machine's paths.
        return [str(error).replace(f"{dataset}/", "")]
    return _describe(issue for issue in found if not issue.warning)


def check_saved(dataset: Path, take: str) -> list[str]:
    """List the issues of a saved take, even of a rejected one."""
    found = validate(DatasetReader(dataset), [take], as_recorded=True).issues
    return _describe(issue for issue in found if issue.take == take)


def _describe(issues: Iterable[Issue]) -> list[str]:
    """Put the issues into words. What the recorder noted comes first, as it names the cause."""
    ordered = sorted(issues, key=lambda issue: issue.check != "problems")
    return [str(replace(issue, take="")) for issue in ordered]


if __name__ == "__main__":
    stage, folder, name = sys.argv[1:]
    print(json.dumps({"bag": check_bag, "saved": check_saved}[stage](Path(folder), name)))
