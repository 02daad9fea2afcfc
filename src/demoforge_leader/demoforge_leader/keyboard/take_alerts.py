"""What the operator must be told of a take, in a line each."""

from demoforge_core.streams.documents import TakeCheck, TakeEvent


def event_alerts(event: TakeEvent) -> list[str]:
    """List the troubles that a take's event tells of."""
    if event.event == "stop" and event.damaged:
        return [f"{event.take} is DAMAGED. Record it again."]
    if event.event not in ("problem", "stop"):
        return []
    problems = list(event.problems)
    if event.event == "problem":
        problems += [f"{count} message(s) lost on {topic}" for topic, count in event.lost.items()]
    return [f"PROBLEM in {event.take}: {problem}" for problem in problems]


def check_verdict(check: TakeCheck) -> str:
    """Say that a take is sound, or give the gravest reason why it is not."""
    if not check.issues:
        return f"{check.take} is sound."
    gravest, *others = check.issues
    more = f" (and {len(others)} more: run `demoforge dataset validate`)" if others else ""
    return f"{check.take} FAILED its check: {gravest}{more}"
