"""Another robot's bag, before anyone has said what its topics mean."""

import shlex
from functools import cached_property

from demoforge_data.take.contents import Take
from demoforge_formats.rosbag2.base import BagSource
from demoforge_formats.rosbag2.mapped.proposal import MappingProposal, propose
from demoforge_record.bags.storage.base import BagError
from demoforge_record.take_builder.rig_bag import rig_namespaces


class BareBag(BagSource):
    """Another robot's bag, without a mapping.

    It has no takes: a guess at which topic is the action must not pass unseen.
    """

    def take_names(self) -> list[str]:
        return []

    def read(self, name: str) -> Take:
        raise BagError(f"{self.path}: holds no take named {name}.")

    def warnings(self) -> list[str]:
        if len(rigs := rig_namespaces(self.bag)) > 1:
            return [
                f"this bag holds {len(rigs)} rigs: {', '.join(rigs)}. "
                "Choose one with `demoforge dataset import --namespace NAME`."
            ]
        if not self._proposal.mapping:
            return ["no topic holds joints, images or other numbers.", *self._proposal.remarks]
        path = shlex.quote(str(self.path))
        advice = (
            f"this bag needs a mapping. `demoforge dataset inspect {path}` proposes one. "
            f"Save it, check it, and run: demoforge dataset import {path} --mapping FILE"
        )
        return [advice, *self._proposal.remarks]

    def details(self) -> dict[str, object]:
        return super().details() | {"mapping": self._proposal.mapping or None}

    @cached_property
    def _proposal(self) -> MappingProposal:
        return propose(self.bag)
