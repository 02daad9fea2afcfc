"""What an export of ours says about itself, beyond what its format can."""

from typing import Any

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.action import ActionDefinition
from demoforge_data.features.provenance import EpisodeOrigin
from demoforge_data.features.recorded import vector_parts
from demoforge_data.take.meta import Record
from demoforge_data.take.source_record import VectorPart
from demoforge_data.take.units.stated import OURS, ArmUnits
from demoforge_formats.imports.columns import add_parts
from demoforge_formats.imports.steps import Steps

OUR_FORMAT = "demoforge"


class ExportProvenance(Record):
    """The part of `features.provenance.Provenance` that a reader needs."""

    task: str
    robot: str
    definition: ActionDefinition
    episodes: list[EpisodeOrigin]
    state_parts: dict[str, VectorPart] | None = None
    action_parts: dict[str, VectorPart] | None = None
    native: str = ""

    def said(self, number: int, length: int) -> dict[str, Any]:
        """Give the fields of a take's meta that the export states."""
        said: dict[str, Any] = {"task": self.task, "robot": self.robot}
        if origin := self._origin(number, length):
            said["verdict"], said["task_success_at_stop"] = origin.verdict, origin.success
            said["notes"] = f"exported from {origin.take}, a {origin.source} take"
            said["simulated"] = origin.simulated
        return said

    def restore(
        self, steps: Steps, number: int, state: tuple[str, Array], action: tuple[str, Array]
    ) -> None:
        """Make an episode's arms and their units, from its two vectors and the keys of those."""
        definition = self.definition
        state_names, action_names = definition.state_names(), definition.action_names()
        for (key, values), names in ((state, state_names), (action, action_names)):
            if values.shape != (len(steps.t), len(names)):
                raise DemoforgeError(
                    f"{key} has shape {values.shape}, and the export says that it has "
                    f"{len(steps.t)} rows of {len(names)}."
                )
        state_parts, action_parts = self.state_parts, self.action_parts
        if state_parts is None:
            state_parts = vector_parts(definition, definition.state)
        if action_parts is None:
            action_parts = vector_parts(definition, definition.action)
        for name, arm in definition.arms.items():
            steps.joint_names[name], steps.finger_names[name] = arm.joints, arm.gripper[1:]
            steps.units[name] = self.units(name, number, len(steps.t))
        add_parts(
            steps,
            (*state, state_names, state_parts) if state_names else None,
            (*action, action_names, action_parts),
        )
        steps.keep(format=self.native or OUR_FORMAT, mapped=definition.has_own_units())

    def units(self, arm: str, number: int, length: int) -> ArmUnits:
        """Say what an arm's values are in. For an episode that is not listed, what all share."""
        origin = self._origin(number, length)
        stated = {_units(each, arm) for each in ([origin] if origin else self.episodes)}
        if len(stated) > 1:
            stated = {units.model_copy(update={"base_pose": None}) for units in stated}
        return stated.pop() if len(stated) == 1 else ArmUnits()

    def _origin(self, number: int, length: int) -> EpisodeOrigin | None:
        """Find an episode. Another tool may since have dropped or renumbered some."""
        listed = 0 <= number < len(self.episodes) and self.episodes[number].length == length
        return self.episodes[number] if listed else None


def _units(origin: EpisodeOrigin, arm: str) -> ArmUnits:
    if origin.units is not None:
        return origin.units.get(arm, ArmUnits())
    # An earlier release stated no units, and had converted none but a bag's.
    foreign = origin.source == "imported" and not origin.imported_from.startswith("rosbag2")
    return ArmUnits() if foreign else OURS
