"""A task's simulation, seen and driven through a policy's interface."""

from contextlib import ExitStack

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.action import ArmValues
from demoforge_core.task import TaskDescription
from demoforge_data.features.settings import ExportSettings
from demoforge_data.take.contents import Take
from demoforge_data.video.h264 import Image, Size
from demoforge_learn.env.actions import targets
from demoforge_learn.env.interface import RECORDED_SIZE, Interface, Observation, arm_values
from demoforge_learn.env.observations import Instants
from demoforge_robot.ik.path import PathIk
from demoforge_robot.kinematics.chain import chain_in_scene
from demoforge_rollout.episode import Episode
from demoforge_rollout.success import SETTLED_S, at_rest
from demoforge_sim.physics.simulation import Simulation
from demoforge_sim.rendering.renderer import Renderer
from demoforge_sim.scene.assembly import Scene


class Stage(ExitStack):
    """Close it, if it has rendered."""

    _now: Take
    _held: int

    def __init__(
        self, task: TaskDescription, scene: Scene, interface: Interface | ExportSettings
    ) -> None:
        super().__init__()
        self.task, self.scene = task, scene
        chains = {n: chain_in_scene(scene.model, n, arm) for n, arm in task.robot.arms.items()}
        self._ik = {name: PathIk(chain) for name, chain in chains.items()}
        self.limits = {name: np.array(chain.limits).T for name, chain in chains.items()}
        """By arm, the lowest and the highest angles."""
        given = interface.definition if isinstance(interface, Interface) else interface
        kinematics = {name: ik.kinematics for name, ik in self._ik.items()}
        self.episode = Episode(Simulation(task, scene), kinematics, given.rate_hz)
        self._renderers: dict[Size, Renderer] = {}
        self._begin("", 0, 0)
        if not isinstance(interface, Interface):
            interface = Interface.as_exported(interface, self._now, task.cameras)
        self.interface = interface
        self.interface.check_against(self._now, task.cameras, task.name)

    def reset(self, layout: str, seed: int, attempt: int) -> Observation:
        self._begin(layout, seed, attempt)
        return self._observe()

    def step(self, action: Array) -> Observation:
        """Targets are kept within the joints' limits and the robot's `max_speed`."""
        action = np.asarray(action, float)
        if action.ndim != 1 or not np.isfinite(action).all():
            raise DemoforgeError(f"an action must be one row of finite numbers, not {action}.")
        commanded = self.interface.definition.decode(action, arm_values(self._now))
        self._actions = {name: self._action(name, values) for name, values in commanded.items()}
        self.episode.run({name: row[None] for name, row in self._actions.items()})
        world = self.episode.world()
        self._held = self._held + 1 if at_rest(world) and self.task.succeeded(world) else 0
        self._now = self._read()
        return self._observe()

    def succeeded(self) -> bool:
        """The task's rule has held for a while, with every object at rest."""
        return self._held >= SETTLED_S * self.episode.rate_hz and not self.episode.diverged()

    def render(self, camera: str, size: Size) -> Image:
        if size not in self._renderers:
            self._renderers[size] = self.enter_context(Renderer(self.scene.model, size))
        self._renderers[size].pose(self.episode.simulation.data.qpos)
        return self._renderers[size].render(camera)

    def _begin(self, layout: str, seed: int, attempt: int) -> None:
        self.episode.reset(layout, seed, attempt)
        self._actions = {n: np.array([*arm.home, 0.0]) for n, arm in self.task.robot.arms.items()}
        self._held, self._instants = 0, Instants(self.task.robot)
        self._now = self._read()

    def _action(self, name: str, commanded: ArmValues) -> Array:
        last = self._actions[name]
        wanted = targets(commanded, last, self._ik[name])
        count = len(self.task.robot.arms[name].joints)
        step = np.clip(wanted[:count], *self.limits[name]) - last[:count]
        budget = self.task.robot.arms[name].max_speed / self.episode.rate_hz
        wanted[:count] = last[:count] + step / max(np.abs(step).max() / budget, 1)
        return wanted

    def _observe(self) -> Observation:
        views = self.interface.views.values()
        images = {v.camera: self.render(v.camera, v.recorded or RECORDED_SIZE) for v in views}
        return self.interface.observe(self._now, images)

    def _read(self) -> Take:
        simulation = self.episode.simulation
        readings = {name: arm.read(0) for name, arm in simulation.arms.items()}
        return self._instants.next(readings, simulation.object_poses(simulation.data.qpos.copy()))
