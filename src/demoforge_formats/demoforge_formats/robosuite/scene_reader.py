"""Builds each demonstration's scene, or uses the last one again where that is the same."""

from demoforge_core.geometry.poses import Array
from demoforge_data.take.contents import Take
from demoforge_formats.robosuite.asset_folders import AssetFolders
from demoforge_formats.robosuite.objects import parked_objects
from demoforge_formats.robosuite.recorded_model import RecordedModel
from demoforge_formats.robosuite.recorded_task import RecordedTask, rebuild
from demoforge_formats.robosuite.simulated_take import simulated_take
from demoforge_formats.robosuite.states import check_states


class SceneReader:
    def __init__(self, folders: AssetFolders) -> None:
        self._folders = folders
        self._last: RecordedTask | None = None
        self._last_text = ""
        self._last_task: object = None

    def read(self, plain: Take, text: str, states: Array) -> tuple[Take, dict[str, bytes]]:
        """Give the simulated take of some MJCF and states, and its scene's files by name."""
        last = self._last if text == self._last_text else None
        recorded = last.recorded if last else RecordedModel(text, self._folders)
        check_states(recorded.model, states)
        recorded.set_positions(states[0, 1:][: recorded.model.nq])
        name = plain.meta.task or "robosuite"
        instruction = plain.meta.instruction or name
        task = (name, instruction, parked_objects(recorded))
        if last is None or task != self._last_task:
            last = rebuild(recorded, name, instruction)
            self._last, self._last_text, self._last_task = last, text, task
        return simulated_take(plain, last, states), last.simulation.scene.files
