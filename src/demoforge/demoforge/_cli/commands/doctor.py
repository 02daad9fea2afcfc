"""`demoforge doctor`."""

from collections import Counter
from typing import Annotated

import typer

from demoforge._cli.options import Json
from demoforge._cli.output import print_json
from demoforge_core.errors import lookup
from demoforge_core.text import plain

_MARKS = {"ok": "✓", "absent": "•", "warning": "!", "issue": "✗"}


def doctor(
    component: Annotated[
        list[str] | None,
        typer.Option(
            "--component",
            "-c",
            metavar="NAME",
            help="Only ros, gl, serial, extras, disk, teleop or data. Repeatable.",
        ),
    ] = None,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="Also say how to get what is optional.")
    ] = False,
    json: Json = False,
) -> None:
    """Check this machine, and say how to mend what is wrong. Any issue exits 1."""
    from demoforge._doctor import COMPONENTS

    chosen = {name: lookup("component", name, COMPONENTS) for name in component or COMPONENTS}
    found = {name: each.examine(by_name=bool(component)) for name, each in chosen.items()}
    counts = Counter(finding.status for findings in found.values() for finding in findings)
    if json:
        checks = [
            {"component": name, "name": f.name, "status": f.status, "detail": f.detail}
            | {"fix": f.fix}
            for name, findings in found.items()
            for f in findings
        ]
        totals = {"issues": counts["issue"], "warnings": counts["warning"]}
        print_json({"valid": not counts["issue"], "counts": totals, "checks": checks})
        raise typer.Exit(bool(counts["issue"]))
    print("Environment Diagnostics")
    for name, findings in found.items():
        print(f"\n{chosen[name].title}")
        for finding in findings:
            print(plain(f"  {_MARKS[finding.status]} {finding.name} — {finding.detail}"))
            if finding.fix and (verbose or finding.status != "absent"):
                print(plain(f"      ↳ {finding.fix}"))
    verdict = f"✘ {counts['issue']} issue(s) found" if counts["issue"] else "✔ No issues found"
    hint = " Run with --verbose for hints." if counts["absent"] and not verbose else ""
    print(f"\n{verdict}, {counts['warning']} warning(s).{hint}")
    raise typer.Exit(bool(counts["issue"]))
