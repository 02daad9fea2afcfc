"""Gathers what is unknown in takes as they are read, and proposes a mapping for it."""

from collections.abc import Sequence

from demoforge_data.take.contents import Take
from demoforge_data.take.units.proposal import evenly_spaced, propose_mapping
from demoforge_data.take.units.unknown import all_unknown, unknown_values


class UnitsSurvey:
    def __init__(self, names: Sequence[str] = ()) -> None:
        """Begin a survey of the takes with these names. Only some are held in memory."""
        self.unknown: list[str] = []
        self._sampled = set(evenly_spaced(names))
        self._takes: list[Take] = []

    def add(self, name: str, take: Take) -> None:
        if unknown := unknown_values(take.meta):
            self.unknown = all_unknown([self.unknown, unknown])
            if name in self._sampled or not self._takes:
                self._takes.append(take)

    def proposal(self) -> str:
        """Write a mapping's YAML. It is empty if nothing is unknown."""
        return propose_mapping(self._takes)
