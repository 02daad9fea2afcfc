"""A task's simulation, seen and driven through a policy's interface."""

from collections.abc import Mapping
from contextlib import ExitStack

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.action import ArmValues
from demoforge_core.task import TaskDescription
from demoforge_data.features.observations import Observation, arm_values
from demoforge_data.features.settings import ExportSettings
from demoforge_data.take.contents import Take
from demoforge_data.video.h264 import Image, Size
from demoforge_learn.env.actions import targets
from demoforge_learn.env.cameras import SimulatedCameras
from demoforge_learn.env.interface import PolicyInterface
from demoforge_learn.env.snapshots import SceneState, Snapshots
from demoforge_robot.ik.path import PathIk
from demoforge_robot.kinematics.chain import chain_in_scene
from demoforge_rollout.disturbance import Disturber
from demoforge_rollout.episode import SimEpisode
from demoforge_sim.physics.simulation import Simulation
from demoforge_sim.scene.assembly import Scene
from demoforge_sim.synthetic.plan import RenderPlan


class PolicySimulation(ExitStack):
    """Takes a policy's actions and gives its observations. Close it, if it has rendered.

    Args:
        plan: The quality of the images, cameras to add, and what varies the look of an episode.
    """

    def __init__(
        self,
        task: TaskDescription,
        scene: Scene,
        interface: PolicyInterface | ExportSettings,
        plan: RenderPlan | None = None,
    ) -> None:
        super().__init__()
        self.task, self.scene = task, scene
        chains = {n: chain_in_scene(scene.model, n, arm) for n, arm in task.robot.arms.items()}
        self._ik = {name: PathIk(chain) for name, chain in chains.items()}
        self.limits = {name: np.array(chain.limits).T for name, chain in chains.items()}
        """By arm, the lowest and the highest angles."""
        given = interface.definition if isinstance(interface, PolicyInterface) else interface
        kinematics = {name: ik.kinematics for name, ik in self._ik.items()}
        self.episode = SimEpisode(Simulation(task, scene), kinematics, given.rate_hz)
        added = interface.added_cameras if isinstance(interface, PolicyInterface) else {}
        self.cameras = self.enter_context(SimulatedCameras(task, scene, added, plan))
        self._begin("", 0, 0)
        now = self._snapshot()
        if not isinstance(interface, PolicyInterface):
            interface = PolicyInterface.as_exported(interface, now, self.cameras.described)
        self.interface = interface
        self.interface.check_against(now, self.cameras.described, task.name)
        self._sizes = self.cameras.sizes_for(interface.views.values())
        self._builder = interface.builder()
        self._row = self._builder.last_row(now)

    def reset(
        self, layout: str, seed: int, attempt: int, variables: Mapping[str, str] | None = None
    ) -> Observation:
        """Draw a layout, and a value for each of the task's variables that is not given."""
        self._begin(layout, seed, attempt, variables)
        self._row = self._builder.last_row(self._snapshot())
        return self.observe()

    def step(self, action: Array) -> Observation:
        self.act(action)
        return self.observe()

    def act(self, action: Array, disturber: Disturber | None = None) -> None:
        """Take one action, kept within the joints' limits and the robot's `max_speed`."""
        action = np.asarray(action, float)
        if action.ndim != 1 or not np.isfinite(action).all():
            raise DemoforgeError(f"an action must be one row of finite numbers, not {action}.")
        commanded = self.interface.definition.decode(action, arm_values(self._row.measured))
        self._actions = {name: self._action(name, values) for name, values in commanded.items()}
        self.episode.run_monitored(
            disturber.disturbed(self._actions) if disturber else self._actions
        )
        self._row = self._builder.last_row(self._snapshot())

    def observe(self) -> Observation:
        images = {camera: self.render(camera, size) for camera, size in self._sizes.items()}
        return self._builder.observation(self._row, images)

    def render(self, camera: str, size: Size) -> Image:
        return self.cameras.render(camera, size, self.episode.simulation.data.qpos)

    def _begin(
        self, layout: str, seed: int, attempt: int, variables: Mapping[str, str] | None = None
    ) -> None:
        self.episode.reset(layout, seed, attempt, variables)
        self.cameras.new_look(f"{seed}", attempt, self.episode.simulation.data.qpos)
        self._actions = {n: np.array([*arm.home, 0.0]) for n, arm in self.task.robot.arms.items()}
        self._snapshots = Snapshots(self.task.robot)

    def _action(self, name: str, commanded: ArmValues) -> Array:
        last = self._actions[name]
        wanted = targets(commanded, last, self._ik[name])
        count = len(self.task.robot.arms[name].joints)
        step = np.clip(wanted[:count], *self.limits[name]) - last[:count]
        budget = self.task.robot.arms[name].max_speed / self.episode.rate_hz
        wanted[:count] = last[:count] + step / max(np.abs(step).max() / budget, 1)
        return wanted

    def _snapshot(self) -> Take:
        simulation = self.episode.simulation
        readings = {name: arm.read(0) for name, arm in simulation.arms.items()}
        qpos = simulation.data.qpos.copy()
        scene = SceneState.of(self.episode.scene, simulation.object_poses(qpos), qpos)
        return self._snapshots.next(readings, scene)
