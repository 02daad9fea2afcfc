"""Every task as a Gymnasium environment. Importing this registers them."""

from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict

from demoforge_core.geometry.poses import Array
from demoforge_core.task import load_task
from demoforge_data.features.observations import Observation
from demoforge_data.features.settings import load_settings
from demoforge_data.video.h264 import Image
from demoforge_learn.env.exports import interface_of_export
from demoforge_learn.env.interface import recorded_size
from demoforge_learn.env.simulation import PolicySimulation
from demoforge_sim.scene.assembly import build_scene

_LARGEST = 1e6
_TOOL_BOUNDS = {"tool_pose": (2, 2, 2, 1, 1, 1, 1), "tool_delta": (1, 1, 1, np.pi, np.pi, np.pi)}


class TaskEnv(gymnasium.Env[Any, Any]):
    """A task as a Gymnasium environment.

    The reward is 1 at the step that ends it: when success has held, at rest, for 0.5 s.
    `like` is an export, whose observations and actions it then has. `config` is export settings.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 30}

    def __init__(
        self,
        task: str | Path,
        layout: str = "",
        *,
        like: str | Path | None = None,
        config: str | Path | None = None,
        max_seconds: float = 30,
        render_mode: str | None = None,
    ) -> None:
        description = load_task(task)
        interface = interface_of_export(Path(like)) if like else load_settings(config)
        self._simulation = simulation = PolicySimulation(
            description, build_scene(description), interface
        )
        self._layout, self.render_mode = description.choose_layout(layout), render_mode
        rate_hz = simulation.interface.definition.rate_hz
        self.metadata = self.metadata | {"render_fps": rate_hz}
        self._max_steps = round(max_seconds * rate_hz)
        spaces: dict[str, gymnasium.Space[Any]] = {
            key: Box(0, 255, shape, np.uint8) if shape[1:] else Box(-_LARGEST, _LARGEST, shape)
            for key, shape in simulation.interface.shapes().items()
        }
        self.observation_space = Dict(spaces)
        self.action_space = Box(*self._action_bounds().astype(np.float32))
        self._layout_seed, self._attempt = 0, -1

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Draw a layout. A take's `layout_seed`, with the option "attempt", gives that take's.

        The option "variables" fixes some of the task's.
        """
        super().reset(seed=seed)
        if seed is not None or self._attempt < 0:
            self._layout_seed = int(self.np_random.integers(2**62)) if seed is None else seed
            self._attempt = -1
        options = options or {}
        self._attempt = options.get("attempt", self._attempt + 1)
        observation = self._simulation.reset(
            self._layout, self._layout_seed, self._attempt, options.get("variables")
        )
        return observation, self._info(success=False)

    def step(self, action: Array) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        observation, success = self._simulation.step(action), self._simulation.episode.succeeded()
        late = len(self._simulation.episode) >= self._max_steps
        return observation, float(success), success, late and not success, self._info(success)

    def render(self) -> Image | None:
        cameras = self._simulation.task.cameras
        if not (self.render_mode and cameras):
            return None
        name, camera = next(iter(cameras.items()))
        return self._simulation.render(name, recorded_size(camera))

    def close(self) -> None:
        self._simulation.close()

    def _info(self, success: bool) -> dict[str, Any]:
        simulation = self._simulation.episode.simulation
        asked = {
            "instruction": simulation.task.instruction,
            "variables": dict(simulation.variables),
        }
        return {"is_success": success} | asked

    def _action_bounds(self) -> Array:
        definition, parts = self._simulation.interface.definition, []
        for name, arm in definition.arms.items():
            tool = _TOOL_BOUNDS.get(definition.action)
            parts.append(np.outer((-1, 1), tool) if tool else self._simulation.limits[name])
            fingers = self._simulation.task.robot.arms[name].fingers
            ends = [sorted(fingers.get(column, (0, 1))) for column in arm.gripper]
            parts.append(np.reshape(ends, (-1, 2)).T)
        return np.sort(definition.in_own_units(definition.action, np.hstack(parts)), axis=0)
