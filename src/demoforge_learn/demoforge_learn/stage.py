"""A task's simulation, seen and driven through a policy's interface."""

from contextlib import ExitStack
from datetime import datetime
from functools import cached_property

import numpy as np

from demoforge_core.action import ActionDefinition, ArmValues
from demoforge_core.errors import DemoforgeError, lookup
from demoforge_core.poses import Array, unflatten
from demoforge_core.streams import GripperStream, JointStream, VectorStream
from demoforge_core.task import TaskDescription
from demoforge_data.export.frames import View
from demoforge_data.export.settings import CameraSettings, ExportSettings
from demoforge_data.export.signals import OBJECTS, extra_signals
from demoforge_data.meta import ArmMeta, TakeMeta
from demoforge_data.take import ArmStreams, Take
from demoforge_data.video import Image, Size
from demoforge_learn.interface import Interface, Observation, arm_values
from demoforge_robot.chain import chain_in_scene
from demoforge_robot.path_ik import PathIk, UnreachableError
from demoforge_rollout.episode import Episode
from demoforge_rollout.settling import SETTLED_S, at_rest
from demoforge_sim.renderer import Renderer
from demoforge_sim.scene import Scene
from demoforge_sim.simulation import Simulation

RECORDED_SIZE = Size(640, 360)
"""Where an interface does not say what its cameras' videos were."""
_NOW = np.zeros(1)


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
        self.interface = interface if isinstance(interface, Interface) else self._as(interface)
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
        self._held, self._rotations = 0, dict[str, Array]()
        self._now = self._read()

    def _action(self, name: str, commanded: ArmValues) -> Array:
        last, joints = self._actions[name], commanded.joints
        if commanded.tool_pose is not None:
            try:
                joints = self._ik[name].follow(unflatten(commanded.tool_pose)[None], last[:-1])[0]
            except UnreachableError:
                joints = last[:-1]
        assert joints is not None
        step = np.clip(joints, *self.limits[name]) - last[:-1]
        budget = self.task.robot.arms[name].max_speed / self.episode.rate_hz
        gripper = last[-1:] if commanded.gripper is None else commanded.gripper.clip(0, 1)
        return np.concatenate([last[:-1] + step / max(np.abs(step).max() / budget, 1), gripper])

    def _observe(self) -> Observation:
        views = self.interface.views.values()
        images = {v.camera: self.render(v.camera, v.recorded or RECORDED_SIZE) for v in views}
        return self.interface.observe(self._now, images)

    def _read(self) -> Take:
        """This instant, as a take of one row."""
        simulation, arms = self.episode.simulation, {}
        for name, arm in simulation.arms.items():
            readings = arm.read(0)
            joints, tool = readings.joints, readings.tcp.values
            # A take's quaternions never jump from q to -q.
            tool[3:] *= 1 if tool[3:] @ self._rotations.get(name, tool[3:]) >= 0 else -1
            self._rotations[name] = tool[3:]
            rows = np.array([joints.position, joints.velocity, joints.effort])[:, None]
            arms[name] = ArmStreams(
                joints=JointStream(_NOW, *rows),
                gripper=GripperStream(_NOW, position=np.array([joints.gripper])),
                tcp=VectorStream(_NOW, tool[None]),
                wrench=VectorStream(_NOW, readings.wrench.values[None]),
            )
        poses = simulation.object_poses(simulation.data.qpos[None])
        return Take(self._meta, arms, objects={n: VectorStream(_NOW, p) for n, p in poses.items()})

    @cached_property
    def _meta(self) -> TakeMeta:
        arms = {name: ArmMeta(joint_names=arm.joints) for name, arm in self.task.robot.arms.items()}
        now = datetime.now().astimezone()
        return TakeMeta(take_name="", started_at=now, stopped_at=now, duration_s=0, arms=arms)

    def _as(self, settings: ExportSettings) -> Interface:
        """What exporting takes of this task would give, if they had no video unless asked for."""
        action = settings.action or "joints"
        arms = {
            name: {"joints": arm.joints, "usual_rotation": self._rotations[name].tolist()}
            for name, arm in self.task.robot.arms.items()
        }
        state = settings.state or ("joints" if action == "joints" else "tool_pose")
        definition = {"arms": arms, "action": action, "state": state, "rate_hz": settings.rate_hz}
        views = {}
        for name, camera in (settings.cameras or dict[str, CameraSettings]()).items():
            lookup("camera", name, self.task.cameras)
            size = camera.size or settings.size
            views[camera.name or name] = View.of(name, RECORDED_SIZE, size, camera.crop)
        wanted = settings.extra if settings.extra is not None else () if views else (OBJECTS,)
        available = extra_signals(self._now)
        extra = {
            n: tuple(c for p in lookup("extra", n, available) for c in p.names) for n in wanted
        }
        return Interface(
            definition=ActionDefinition.model_validate(definition), extra=extra, views=views
        )
