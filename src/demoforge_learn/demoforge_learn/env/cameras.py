"""A simulation's cameras, as a policy looks through them."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace

from demoforge_core.geometry.poses import Array
from demoforge_core.task import TaskDescription
from demoforge_core.task.cameras import Camera, refuse_other_size
from demoforge_data.features.frames import CameraView
from demoforge_data.video.h264 import DEFAULT_SIZE, Image, Size
from demoforge_learn.env.interface import recorded_size
from demoforge_sim.scene.assembly import Scene
from demoforge_sim.synthetic.labelled_scene import LabelledScene
from demoforge_sim.synthetic.plan import RenderPlan
from demoforge_sim.synthetic.scene_randomiser import SceneRandomiser, TakeVariant


class SimulatedCameras(ExitStack):
    """Renders a task's cameras at any size. Use it on one thread, and close it.

    Args:
        added: Cameras that a policy learnt with. One of the same name in the task or the plan wins.
    """

    def __init__(
        self,
        task: TaskDescription,
        scene: Scene,
        added: Mapping[str, Camera],
        plan: RenderPlan | None = None,
    ) -> None:
        super().__init__()
        plan = plan or RenderPlan(DEFAULT_SIZE)
        missing = {name: camera for name, camera in added.items() if name not in task.cameras}
        self._plan = replace(plan, new_cameras=missing | plan.new_cameras)
        self._labelled = LabelledScene.of_task(scene, task)
        self._randomisers: dict[Size, SceneRandomiser] = {}
        self.described = task.cameras | self._plan.new_cameras
        self.state_size: int = scene.model.nq
        self.new_look("", 0, scene.model.qpos0)

    def sizes_for(self, views: Iterable[CameraView]) -> dict[str, Size]:
        """Give the size to render each view's camera at, and get ready to."""
        sizes = {}
        for view in views:
            camera = self.described[view.camera]
            whole = view.recorded or recorded_size(camera)
            refuse_other_size({view.camera: camera}, whole)
            sizes[view.camera] = view.size if view.drawn else whole
            self.render(view.camera, sizes[view.camera], self._variant.tour[0])
        return sizes

    def new_look(self, name: str, number: int, qpos: Array) -> None:
        """Begin an episode, whose look follows from its name and number."""
        self._variant, self._frame = TakeVariant(name, number, qpos[None].copy()), 0

    def render(self, camera: str, size: Size, qpos: Array) -> Image:
        if size not in self._randomisers:
            randomiser = SceneRandomiser(self._labelled, replace(self._plan, size=size))
            self._randomisers[size] = self.enter_context(closing(randomiser))
        self._randomisers[size].set(self._variant, self._frame, qpos)
        self._frame += 1
        return self._randomisers[size].stage.renderer.render(camera)
