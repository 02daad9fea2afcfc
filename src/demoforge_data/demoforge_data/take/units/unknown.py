"""Lists what is unknown about a take's numbers, and refuses to interpret those."""

from collections.abc import Collection

from demoforge_core.errors import DemoforgeError
from demoforge_data.take.contents import Take
from demoforge_data.take.meta import TakeMeta
from demoforge_data.take.units.stated import Quantity

STREAMS: tuple[Quantity, ...] = ("joints", "command", "gripper", "gripper_command", "tcp", "target")
"""All but the base's pose, which many uses do without."""


class UnknownUnitsError(DemoforgeError):
    """Numbers would be interpreted, or mixed with others, and nothing says what they mean."""

    def in_dataset(self, path: object) -> "UnknownUnitsError":
        return self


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
    if action and not action.arms and {"command", "gripper_command"} & set(needed):
        found.append("action")
    return found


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
        raise UnknownUnitsError(
            f"{take.meta.take_name} cannot be {purpose}, since nothing says what these mean: "
            f"{', '.join(unknown)}. Say so with `dataset import DATASET --mapping FILE`."
        )
