"""Makes the images and the targets of a training step."""

import threading
from dataclasses import dataclass

import mujoco
import numpy as np
from numpy.typing import NDArray

from demoforge_core.geometry.pose_arrays import flatten_all
from demoforge_core.geometry.poses import Array
from demoforge_learn.training.outputs import TOOL_POSE, Floats, motion_columns, relative
from demoforge_learn.training.recipes import ImageRecipe
from demoforge_learn.vision.augmentation import blurred_and_tinted, shifted
from demoforge_learn.vision.drawn_scene import DrawnScene, camera_poses, image_places
from demoforge_learn.vision.examples import ImageExamples
from demoforge_learn.vision.knowledge import SceneKnowledge
from demoforge_learn.vision.nudges import ArmNudger, free_joints
from demoforge_learn.vision.row_file import Rows
from demoforge_sim.synthetic.scene_randomiser import SceneRandomiser, TakeVariant

_RETURN_STEPS = 8
"""A nudged arm is to be back on its path after that many actions."""
_SHUFFLED_SHARE = 0.25
_NEAREST_M = 0.01
OUT_OF_SIGHT = 9.0
"""The place in an image of what is behind its camera."""


@dataclass(frozen=True)
class Batch:
    """Rows to learn from. The first four fields are all that a policy is ever given."""

    images: NDArray[np.uint8]
    """By camera, then by row."""
    state: Floats
    world_T_tools: Floats
    instruction: NDArray[np.int64]
    actions: Floats
    """A chunk for each row, counted from where the arms are."""
    truth: dict[str, Floats]
    """Where things really are. Only drawn rows have it."""
    shuffled: int
    """That many rows at the start have other objects than their actions are for."""


class BatchMaker:
    """Draws rows and renders them. Each thread that calls it gets renderers of its own."""

    def __init__(
        self, examples: ImageExamples, recipe: ImageRecipe, scene: SceneKnowledge | None
    ) -> None:
        self._examples, self._recipe, self._finds_objects = examples, recipe, scene is not None
        self._groups, self._chances = examples.groups, examples.chances()
        self._painters: dict[tuple[int, int], _ScenePainter] = {}
        self._remaining = np.maximum(1 - np.arange(1, recipe.chunk + 1) / _RETURN_STEPS, 0)

    def make(self, rng: np.random.Generator, count: int) -> Batch:
        """Make rows of one group. If they are drawn, they have one look."""
        group = self._groups[rng.choice(len(self._groups), p=self._chances)]
        rows = group.rows.read(rng.integers(len(group.rows), size=count))
        interface, path = self._examples.interface, rows["origins"].copy()
        truth: dict[str, Floats] = {}
        shuffled = 0
        if group.scene:
            painter = self._painter(group.scene)
            if self._finds_objects:
                shuffled = int(_SHUFFLED_SHARE * count)
                others = group.rows.read(rng.integers(len(group.rows), size=count))
                painter.shuffle(rows[:shuffled], others)
            painter.nudge(rows, self._recipe.nudge, rng)
            images, truth = painter.draw(rows, int(rng.integers(2**62)))
        else:
            images = rows["images"].swapaxes(0, 1)
            # A shift would move the objects that are found in an image.
            images = images if self._finds_objects else shifted(images, rng)
        if self._examples.plan.variations or not group.scene:
            images = blurred_and_tinted(images, rng)
        way_back = relative(interface, path[:, None], rows["origins"])
        actions = relative(interface, rows["actions"], rows["origins"])
        actions -= way_back * self._remaining[:, None]
        observed = images, rows["state"], rows["world_T_tools"], rows["instruction"]
        images, state, tools, instruction = map(np.ascontiguousarray, observed)
        return Batch(images, state, tools, instruction, actions.reshape(count, -1), truth, shuffled)

    def sample_vectors(self, rng: np.random.Generator, count: int) -> tuple[Floats, Floats]:
        """Give some states and chunks of actions, to scale the network by."""
        states, chunks = [], []
        for group, share in zip(self._groups, rng.multinomial(count, self._chances), strict=True):
            for _ in range(0, share, 100):
                rows = group.rows.read(rng.integers(len(group.rows), size=100))
                states.append(rows["state"].copy())
                chunks.append(relative(self._examples.interface, rows["actions"], rows["origins"]))
        return np.concatenate(states), np.concatenate(chunks).reshape(100 * len(chunks), -1)

    def _painter(self, scene: DrawnScene) -> "_ScenePainter":
        key = threading.get_ident(), id(scene)
        if key not in self._painters:
            self._painters[key] = _ScenePainter(scene, self._examples, self._finds_objects)
        return self._painters[key]


class _ScenePainter:
    def __init__(self, scene: DrawnScene, examples: ImageExamples, finds_objects: bool) -> None:
        self._scene, self._interface = scene, examples.interface
        self._randomiser = SceneRandomiser(scene.labelled, examples.plan)
        model, robot = self._randomiser.stage.model, scene.labelled.robot
        self._cameras = [view.camera for view in self._interface.views.values()]
        self._camera_numbers = [model.camera(name).id for name in self._cameras]
        self._bodies = scene.bodies(model) if finds_objects else []
        hinged = model.jnt_bodyid[model.jnt_type == mujoco.mjtJoint.mjJNT_HINGE]
        self._is_hinged = np.isin(self._bodies, hinged)[:, None]
        """Such a part is found by its centre of mass, since its origin may never move."""
        self._free_joints, self._nudgers = free_joints(model, self._bodies), []
        if finds_objects and robot and ArmNudger.suits(robot):
            arms = self._interface.definition.arms
            self._nudgers = [ArmNudger(model, robot, arm, self._bodies) for arm in arms]

    def shuffle(self, rows: Rows, others: Rows) -> None:
        """Put the objects that no hand holds where they lie in other rows.

        A demonstrated arm is always on its way to an object. A network that learnt to tell from the
        arm where the object is would follow its own mistakes.
        """
        lying = others["qpos"][~others["held"].any(axis=(1, 2))]
        joints = list(self._scene.joints.values())
        for row, qpos in zip(rows, lying, strict=False):
            row["qpos"][joints] = qpos[joints]
            for number, start in self._free_joints.items():
                if not row["held"][:, number].any():
                    row["qpos"][start : start + 7] = qpos[start : start + 7]

    def nudge(self, rows: Rows, metres: float, rng: np.random.Generator) -> None:
        """Move the arms in some rows, and make the rows' observations agree."""
        in_tool_space = self._interface.definition.action == TOOL_POSE
        motions = motion_columns(self._interface)
        for arm, (nudger, motion) in enumerate(zip(self._nudgers, motions, strict=False)):
            sizes = metres * rows["room"][:, arm] * rng.random(len(rows))
            joints, base_T_tool = nudger.nudge(
                rows["qpos"], rows["world_T_tools"][:, arm], rows["held"][:, arm], sizes, rng
            )
            now = flatten_all(base_T_tool) if in_tool_space else joints
            rows["origins"][:, motion] = rows["state"][:, motion] = now

    def draw(self, rows: Rows, look: int) -> tuple[NDArray[np.uint8], dict[str, Floats]]:
        """Render the rows' states, and say where the objects are in the world and in the images."""
        renderer, states = self._randomiser.stage.renderer, rows["qpos"].astype(float)
        variant, (width, height) = TakeVariant("", look, states), renderer.size
        images = np.empty((len(self._cameras), len(rows), height, width, 3), np.uint8)
        positions, rotations, cameras = [], [], []
        for row, state in enumerate(states):
            self._randomiser.set(variant, 0, state)
            for number, camera in enumerate(self._cameras):
                images[number, row] = renderer.render(camera)
            origins, centres = renderer.data.xpos[self._bodies], renderer.data.xipos[self._bodies]
            positions.append(np.where(self._is_hinged, centres, origins))
            rotations.append(renderer.data.xmat[self._bodies])
            cameras.append(camera_poses(renderer.data, self._camera_numbers))
        if not self._bodies:
            return images, {}
        points = np.concatenate([positions, rows["world_T_tools"][..., :3, 3]], axis=1)
        axes = np.array(self._scene.yaw_axes)
        x, y = (np.array(rotations)[:, range(len(axes)), 3 * row + axes] for row in (0, 1))
        truth = {
            "positions": np.array(positions),
            "yaws": np.arctan2(y, x),
            "joints": self._scene.joint_shares(renderer.model, states),
            "places": self._places(points, np.array(cameras)),
        }
        return images, {name: values.astype(np.float32) for name, values in truth.items()}

    def _places(self, points: Array, world_T_cameras: Array) -> Array:
        """Find points in the images: by row, camera and point."""
        places = []
        for number, name in enumerate(self._cameras):
            pose = world_T_cameras[:, number]
            seen = (points - pose[:, None, :3, 3]) @ pose[:, :3, :3]
            is_behind = seen[..., 2] < _NEAREST_M
            seen[is_behind] = (0, 0, 1)
            projected = image_places(self._randomiser.stage.renderer.lens(name), seen)
            places.append(np.where(is_behind[..., None], OUT_OF_SIGHT, projected))
        return np.stack(places, axis=1)
