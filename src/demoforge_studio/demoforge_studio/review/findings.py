"""The survey's findings, and what it has not checked yet, in the page's words."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from demoforge_data.checks import Issue
from demoforge_data.report.wording import counted
from demoforge_studio.review.survey_result import SurveyResult


def dataset_findings(result: SurveyResult) -> dict[str, Any]:
    """Say how far the checks have come, and what is wrong with the dataset as a whole."""
    total, unchecked, undecoded = len(result.names), result.unchecked, result.undecoded
    if unchecked:
        progress = f"{unchecked:,} of {counted(total, 'take')} not checked yet"
    elif undecoded:
        progress = f"Videos of {counted(undecoded, 'take')} not checked yet"
    else:
        progress = f"{counted(total, 'take')} checked"
    lines = [_line(issue) for issue in result.overall]
    return {"progress": progress, "done": not (unchecked or undecoded), "lines": lines}


def take_findings(result: SurveyResult, name: str) -> dict[str, Any]:
    """List a take's findings. It says that there are none only once every check has run."""
    lines = [_line(replace(issue, take="")) for issue in result.findings.get(name, ())]
    take, skipped = result.takes.get(name), defaultdict(list)
    if take and take.failure:
        lines.insert(0, {"text": f"Failed: {take.failure.reason}", "tone": "warn"})
    if not take:
        pending = "Not checked yet."
    elif not take.is_complete:
        pending = "Its videos are not checked yet."
    elif result.unchecked or result.undecoded:
        pending = "It is not yet compared with all the other takes."
    else:
        pending = ""
        for each in result.skipped:
            if name in each.takes:
                skipped[each.reason].append(each.check)
    if pending or not lines:
        lines.append({"text": pending or "None found.", "tone": ""})
    reasons = [f"{', '.join(checks)}: {reason}" for reason, checks in skipped.items()]
    return {"lines": lines, "skipped": reasons}


def failure_places(result: SurveyResult, names: Iterable[str]) -> list[dict[str, Any]]:
    """List where the failures of these takes began, for those that say."""
    failures = {name: result.takes[name].failure for name in names if name in result.takes}
    return [
        {"take": name} | vars(each) for name, each in failures.items() if each and each.position
    ]


def _line(issue: Issue) -> dict[str, str]:
    return {"text": str(issue), "tone": "warn" if issue.warning else "bad"}
