"""Dresses a stage for each frame, the same way wherever and in whichever order that is done."""

import zlib
from dataclasses import dataclass
from typing import Self

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_core.streams.series import StateStream
from demoforge_sim.rendering.renderer import Renderer
from demoforge_sim.synthetic.instances import find_instances
from demoforge_sim.synthetic.labelled_scene import LabelledScene
from demoforge_sim.synthetic.plan import RenderPlan
from demoforge_sim.synthetic.props import SceneBuilder
from demoforge_sim.synthetic.stage import Stage

_TOUR_HZ = 10
_MAX_TOUR = 300


@dataclass(frozen=True)
class TakeVariant:
    """One variant of one take."""

    take: str
    variant: int
    tour: Array

    @classmethod
    def of(cls, take: str, variant: int, state: StateStream) -> Self:
        count = min(int((state.t[-1] - state.t[0]) * _TOUR_HZ) + 2, _MAX_TOUR)
        return cls(
            take, variant, state.qpos[state.nearest(np.linspace(state.t[0], state.t[-1], count))]
        )


class SceneRandomiser:
    """Use it on the thread that made it, and close it."""

    def __init__(self, setting: LabelledScene, plan: RenderPlan) -> None:
        self.plan, builder = plan, SceneBuilder(setting)
        self._randomisers = [(each.plugin, each.make()) for each in plan.variations]
        for name, camera in plan.new_cameras.items():
            builder.add_camera(name, camera)
        for plugin, randomiser in self._randomisers:
            with plugin.reporting_errors():
                randomiser.prepare(builder)
        instances = find_instances(model := builder.compile(), setting.objects, setting.robot)
        renderer = Renderer(model, plan.size, plan.quality)
        self.stage = Stage(renderer, instances, (*setting.cameras, *plan.new_cameras))
        self._dressed: object = None

    def close(self) -> None:
        self.stage.renderer.close()

    def set(self, shoot: TakeVariant, frame: int, qpos: Array) -> None:
        restless = any(randomiser.each == "frame" for _, randomiser in self._randomisers)
        wanted = shoot.take, shoot.variant, frame if restless else 0
        if self._randomisers and wanted != self._dressed:
            self._dress(shoot, frame)
            self._dressed = wanted
        self.stage.renderer.pose(qpos)

    def _dress(self, shoot: TakeVariant, frame: int) -> None:
        self.stage.begin(shoot.tour)
        self.stage.undress()
        take = zlib.crc32(shoot.take.encode(errors="replace"))
        for number, (plugin, randomiser) in enumerate(self._randomisers):
            when = frame + 1 if randomiser.each == "frame" else 0
            rng = np.random.default_rng([take, shoot.variant, number, when, self.plan.seed])
            with plugin.reporting_errors():
                randomiser.apply(self.stage, rng)
        self.stage.show_changes()
