"""Takes as the rows that an image policy learns from.

A simulated take's row holds a state, which is drawn anew each time. Another's holds its frames.
"""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.pose_arrays import unflatten_all
from demoforge_core.geometry.poses import Array
from demoforge_data.dataset.asset_search import AssetSearch
from demoforge_data.dataset.mix import MixPart
from demoforge_data.features.episode import Episode, cut_episode
from demoforge_data.features.keys import STATE, extra_key
from demoforge_data.features.observations import keyed_vectors
from demoforge_data.features.plan import ExportPlan
from demoforge_data.features.settings import ExportSettings
from demoforge_data.features.signals import WORLD_TOOL_POSE
from demoforge_data.take.contents import Take
from demoforge_learn.env.interface import PolicyInterface
from demoforge_learn.training.episodes import (
    TrainingOrigin,
    TrainingTake,
    acts_in_tool_space,
    demonstrated_rows,
    each_take,
    first_takes,
    shares_of,
    stored_task,
)
from demoforge_learn.training.outputs import TOOL_POSE, motion_columns, origins
from demoforge_learn.training.recipes import ImageRecipe
from demoforge_learn.vision.cameras import TrainingCameras
from demoforge_learn.vision.drawn_scene import DrawnScene
from demoforge_learn.vision.knowledge import (
    CameraMount,
    ObjectKnowledge,
    SceneKnowledge,
    TaskKnowledge,
    wording,
)
from demoforge_learn.vision.nudges import held_objects, room_to_nudge
from demoforge_learn.vision.roles import object_roles
from demoforge_learn.vision.row_file import RowFile, as_rows
from demoforge_sim.scene.assembly import Scene
from demoforge_sim.synthetic.labelled_scene import LabelledScene, scene_key
from demoforge_sim.synthetic.plan import RenderPlan

_MAX_ROWS, _MAX_FRAME_BYTES = 1_000_000, 4 * 2**30
"""Past either, each take gives an even sample of its rows."""
_MAX_SCENES, _MAX_INSTRUCTIONS = 16, 256
_MOUNT_ROWS = 15


@dataclass(frozen=True)
class RowGroup:
    """The rows of one dataset that are drawn in one scene, or else that hold frames."""

    part: int
    scene: DrawnScene | None
    rows: RowFile


class ImageExamples(ExitStack):
    """Reads takes into files beside `folder`. Close it.

    Args:
        like: The interface of a policy whose training goes on.
    """

    def __init__(
        self,
        mix: Sequence[MixPart],
        recipe: ImageRecipe,
        plan: RenderPlan,
        folder: Path,
        like: PolicyInterface | None = None,
    ) -> None:
        super().__init__()
        self.plan, self._mix, self._recipe, self._folder = plan, mix, recipe, folder
        firsts = first_takes(mix)
        self._first = first = firsts[0]
        self.origin = TrainingOrigin.of(first)
        self._draws = recipe.frames == "auto" and _has_states(first)
        self._cameras = TrainingCameras(first, self._draws, recipe, plan)
        self._finds_objects = self._draws and bool(first.objects)
        in_tool_space = acts_in_tool_space(firsts, recipe.actions, like)
        extra = (WORLD_TOOL_POSE,) if self._finds_objects else ()
        self._settings = ExportSettings(
            cameras={},
            extra=(*extra, TOOL_POSE) if in_tool_space else extra,
            action=TOOL_POSE if in_tool_space else None,
        )
        self._export = ExportPlan.of(first, {}, self._settings, "joints")
        seeing = {"views": self._cameras.views, "added_cameras": self._cameras.added}
        self.interface = PolicyInterface.of(self._export).model_copy(update=seeing)
        self._groups: dict[tuple[int, str], RowGroup] = {}
        self._scenes: dict[str, DrawnScene] = {}
        self._mounts: tuple[CameraMount, ...] = ()
        self._instructions: dict[str, str] = {}
        """The first spelling of each, by its wording."""
        self._variables: dict[str, list[dict[str, str]]] = {}
        """The values that each wording was seen with."""
        self._part_rows = Counter[int]()
        self._digest = hashlib.sha256(plan.fingerprint())

    def read(self, advance: Callable[[], None]) -> None:
        for each in each_take(self._mix, advance):
            take = each.dataset.read(each.name)
            with each.named_in_errors():
                self._add(each, take)
            self.origin.add(take)

    def __len__(self) -> int:
        return self._part_rows.total()

    @property
    def groups(self) -> list[RowGroup]:
        return list(self._groups.values())

    def chances(self) -> Array:
        """Give each group's chance of being drawn from."""
        shares = shares_of(self._mix, [self._part_rows[n] for n in range(len(self._mix))])
        parts, stored = np.array([(group.part, len(group.rows)) for group in self.groups]).T
        return np.asarray(shares[parts] * stored / np.bincount(parts, stored)[parts])

    def sha256(self) -> str:
        return hashlib.sha256(self._digest.digest() + self.chances().tobytes()).hexdigest()

    def knowledge(self) -> TaskKnowledge:
        instructions = tuple(self._instructions.values())
        if not self._finds_objects:
            return TaskKnowledge(instructions=instructions, scene=None)
        drawn, task = next(iter(self._scenes.values())), stored_task(self._first)
        objects = tuple(
            ObjectKnowledge(name=name, symmetry=task.symmetry(name) if task else 1)
            for name in drawn.objects
        )
        roles = object_roles(drawn.objects, list(self._variables.values()))
        scene = SceneKnowledge(
            cameras=self._mounts, objects=objects, joints=tuple(drawn.joints), roles=roles
        )
        return TaskKnowledge(instructions=instructions, scene=scene)

    def _add(self, source: TrainingTake, take: Take) -> None:
        self._export.refuse_unlike(ExportPlan.of(take, {}, self._settings, "joints"))
        is_drawn = self._draws and _has_states(take)
        key, scene = self._scene_of(source, take) if is_drawn else ("", None)
        if scene:
            self._cameras.check_drawn(take)
            episode, most = cut_episode(take, {}, self._export, ""), _MAX_ROWS
        else:
            videos = {name: source.dataset.video(source.name, name) for name in take.cameras}
            export = replace(self._export, views=self._cameras.video_views(videos))
            episode = cut_episode(take, videos, export, "")
            most = _MAX_FRAME_BYTES // sum(3 * v.size[0] * v.size[1] for v in export.views.values())
        usable = np.flatnonzero(demonstrated_rows(episode))
        allowed = max(most // sum(len(each.takes) for each in self._mix), 1)
        kept = _even_sample(usable, allowed, seed=len(self))
        columns = self._vectors(episode)
        if scene:
            columns |= self._states(episode, scene, columns["world_T_tools"])
        columns = {name: values[kept] for name, values in columns.items()}
        self._digest.update(columns["actions"].tobytes() + columns["instruction"].tobytes())
        if not scene:
            clips = (replace(clip, frames=clip.frames[kept]) for clip in episode.clips.values())
            columns["images"] = np.stack([list(clip.images()) for clip in clips], axis=1)
        rows, number = as_rows(columns), source.part
        if (number, key) not in self._groups:
            file = self.enter_context(closing(RowFile(self._folder, rows.dtype)))
            self._groups[number, key] = RowGroup(number, scene, file)
        self._groups[number, key].rows.append(rows)
        self._part_rows[number] += len(usable)

    def _vectors(self, episode: Episode) -> dict[str, NDArray[Any]]:
        observed, length = keyed_vectors(episode.state, episode.extra), len(episode)
        ahead = np.minimum(np.arange(length)[:, None] + np.arange(self._recipe.chunk), length - 1)
        return {
            "state": observed[STATE],
            "origins": origins(self.interface, observed),
            "actions": episode.action[ahead],
            "world_T_tools": tool_poses(observed),
            "instruction": np.full(length, self._instruction_number(episode.take)),
        }

    def _states(self, episode: Episode, scene: DrawnScene, tools: Array) -> dict[str, NDArray[Any]]:
        assert episode.take.sim
        state = episode.take.sim.state
        columns = {"qpos": state.qpos[state.nearest(episode.t)]}
        if not self._finds_objects:
            return columns
        if not self._mounts:
            rows = np.linspace(0, len(episode) - 1, _MOUNT_ROWS).astype(np.intp)
            cameras = [view.camera for view in self.interface.views.values()]
            self._mounts = scene.mounts(self.plan, cameras, columns["qpos"][rows], tools[rows])
        positions = np.stack([episode.objects[name][:, :3] for name in scene.objects], axis=1)
        arms, room, held = self.interface.definition.arms.values(), [], []
        for number, (arm, motion) in enumerate(
            zip(arms, motion_columns(self.interface), strict=True)
        ):
            grip = episode.action[:, motion.stop] if arm.gripper else np.zeros(len(episode))
            is_closed = grip > (grip.min() + grip.max()) / 2
            room.append(room_to_nudge(tools[:, number], is_closed))
            held.append(held_objects(tools[:, number], is_closed, positions))
        return columns | {"room": np.stack(room, axis=1), "held": np.stack(held, axis=1)}

    def _instruction_number(self, take: Take) -> int:
        key = wording(take.meta.instruction)
        self._instructions.setdefault(key, take.meta.instruction)
        if len(self._instructions) > _MAX_INSTRUCTIONS:
            raise DemoforgeError(
                f"the takes have over {_MAX_INSTRUCTIONS} different instructions, and the recipe "
                "reads no language. Choose fewer, or export them for a trainer that does."
            )
        seen = self._variables.setdefault(key, [])
        if take.sim and take.sim.scene.variables not in seen:
            seen.append(take.sim.scene.variables)
        return list(self._instructions).index(key)

    def _scene_of(self, source: TrainingTake, take: Take) -> tuple[str, DrawnScene]:
        assert take.sim
        if (key := scene_key(take.sim)) not in self._scenes:
            if len(self._scenes) == _MAX_SCENES:
                raise DemoforgeError(
                    f"the takes are of over {_MAX_SCENES} different scenes, which is too many to "
                    "draw. Give them videos with `dataset render`, and say `frames: videos` in a "
                    "--recipe."
                )
            if sorted(take.objects) != sorted(self._first.objects):
                raise DemoforgeError(
                    f"it has the objects {', '.join(sorted(take.objects))}, and the first take has "
                    f"{', '.join(sorted(self._first.objects))}. Train on one task at a time."
                )
            scene = Scene.stored(take.sim.scene, AssetSearch(source.dataset.path, ()))
            self._scenes[key] = DrawnScene.of(LabelledScene.of(scene, take), take)
        return key, self._scenes[key]


def _has_states(take: Take) -> bool:
    return bool(take.sim and take.sim.state)


def _even_sample(rows: NDArray[np.intp], most: int, seed: int) -> NDArray[np.intp]:
    """Keep at most that many rows, evenly spaced from a random start."""
    count, phase = min(len(rows), most), np.random.default_rng(seed).random()
    return rows[((np.arange(count) + phase) * len(rows) / count).astype(np.intp)]


def tool_poses(observed: dict[str, Any]) -> Array:
    """Give the tools' poses in the world, by row and arm. If they are not observed, none."""
    rows = len(observed[STATE])
    flat = observed.get(extra_key(WORLD_TOOL_POSE), np.zeros((rows, 0)))
    return unflatten_all(flat.reshape(-1, 7).astype(float)).reshape(rows, flat.shape[1] // 7, 4, 4)
