"""Lists what is unknown about a take's numbers, and refuses to interpret those."""

from collections.abc import Collection, Iterable, Sequence
from typing import Self

from demoforge_core.errors import DemoforgeError
from demoforge_data.take.contents import Take
from demoforge_data.take.meta import TakeMeta
from demoforge_data.take.units.proposal import HEADING, propose_mapping
from demoforge_data.take.units.stated import STREAMS, Quantity


class UnknownUnitsError(DemoforgeError):
    """Numbers would be interpreted, or mixed with others, and nothing says what they mean."""

    purpose = ""
    unknown: Sequence[str] = ()

    @classmethod
    def of(
        cls, what: str, purpose: str, unknown: Sequence[str], proposal: str, dataset: str
    ) -> Self:
        error = cls(f"{what} cannot be {purpose}. {explanation(unknown, proposal, dataset)}")
        error.purpose, error.unknown = purpose, unknown
        return error


def explanation(unknown: Sequence[str], proposal: str, dataset: str) -> str:
    """Name what is unknown and the command that mends it, followed by the proposed mapping."""
    text = (
        f"Nothing says what these numbers mean: {', '.join(unknown)}. Say so in a mapping, and "
        f"run: demoforge dataset import {dataset} --mapping FILE"
    )
    return f"{text}\n\n{HEADING}\n{proposal.rstrip()}" if proposal else text


def unknown_values(
    meta: TakeMeta, needed: Collection[Quantity] = STREAMS, arms: Collection[str] | None = None
) -> list[str]:
    """List the needed streams that are unknown, each as `ARM.KEY` of a mapping."""
    found = [
        f"{name}.{quantity}"
        for name, arm in meta.arms.items()
        if arms is None or name in arms
        for quantity in arm.unknown
        if quantity in needed
    ]
    action = meta.source_record.action if meta.source_record else None
    if action and not action.arms and arms is None and "gripper_command" in needed:
        found.append("action")
    return found


def all_unknown(lists: Iterable[Iterable[str]]) -> list[str]:
    """Join several takes' `unknown_values`, naming each once."""
    return list(dict.fromkeys(each for listed in lists for each in listed))


def require_known(
    take: Take,
    purpose: str,
    needed: Collection[Quantity] = STREAMS,
    arms: Collection[str] | None = None,
) -> None:
    """Refuse a take in which a needed stream is unknown. One that it lacks is not unknown.

    Args:
        purpose: Completes "it cannot be ...", such as "merged" or "replayed".
        arms: Those that matter. By default, all.

    Raises:
        UnknownUnitsError: With the command that mends it.
    """
    if unknown := unknown_values(take.meta, needed, arms):
        proposal = propose_mapping([take])
        raise UnknownUnitsError.of(take.meta.take_name, purpose, unknown, proposal, "DATASET")
