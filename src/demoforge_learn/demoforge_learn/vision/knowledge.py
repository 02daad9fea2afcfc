"""What an image policy knows of its task before it looks. None of it is of one episode."""

from typing import Self

from pydantic import Field, model_validator

from demoforge_core.errors import DemoforgeError
from demoforge_data.take.meta import Record


class CameraMount(Record):
    """Where a camera should be, and its lens. Its axes are OpenCV's."""

    frame: int
    """What it is fixed to: 0 is the world, and from 1 on are the arms' tools."""
    frame_T_camera: tuple[tuple[float, ...], ...]
    rays: tuple[tuple[float, float], ...]
    """The factors of `ray_terms`, which take a place in the image to x/z and y/z."""


class ObjectKnowledge(Record):
    name: str
    symmetry: int = Field(default=1, ge=1)


class SceneKnowledge(Record):
    """What is to be found in the images. Only simulated takes can teach that."""

    cameras: tuple[CameraMount, ...]
    objects: tuple[ObjectKnowledge, ...]
    """Their parts too."""
    joints: tuple[str, ...]
    roles: tuple[tuple[int, ...], ...]
    """For each instruction, the objects that matter to it, by their places in `objects`."""


class TaskKnowledge(Record):
    instructions: tuple[str, ...] = Field(min_length=1)
    scene: SceneKnowledge | None

    @model_validator(mode="after")
    def _has_roles_for_each_instruction(self) -> Self:
        if scene := self.scene:
            named = {number for role in scene.roles for number in role}
            known = set(range(len(scene.objects)))
            if len(scene.roles) != len(self.instructions) or not named <= known:
                raise ValueError("`roles` must list some of the objects for each instruction.")
        return self

    def instruction_number(self, text: str) -> int:
        """Find an instruction among those that were learnt. A policy of one takes any."""
        if len(self.instructions) == 1:
            return 0
        known = [wording(each) for each in self.instructions]
        if wording(text) not in known:
            listed = "; ".join(self.instructions)
            raise DemoforgeError(f"the policy has not learnt {text!r}. It knows: {listed}.")
        return known.index(wording(text))


def wording(instruction: str) -> str:
    """Drop what does not change an instruction: its case, its spacing and a full stop."""
    return " ".join(instruction.casefold().split()).rstrip(".")
