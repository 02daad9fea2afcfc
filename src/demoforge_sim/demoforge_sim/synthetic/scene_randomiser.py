"""Randomises a scene for each frame, alike wherever and in whichever order that is done."""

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
    number: int
    tour: Array
    """Some of its states, which say where things go during the take."""

    @classmethod
    def of(cls, take: str, variant: int, state: StateStream) -> Self:
        count = min(int((state.t[-1] - state.t[0]) * _TOUR_HZ) + 2, _MAX_TOUR)
        return cls(
            take, variant, state.qpos[state.nearest(np.linspace(state.t[0], state.t[-1], count))]
        )


class SceneRandomiser:
    """Poses and randomises a stage. Use it on the thread that made it, and close it."""

    def __init__(self, labelled: LabelledScene, plan: RenderPlan) -> None:
        self.plan, builder = plan, SceneBuilder(labelled)
        self._randomisers = [(each.plugin, each.make()) for each in plan.variations]
        for name, camera in plan.new_cameras.items():
            builder.add_camera(name, camera)
        for plugin, randomiser in self._randomisers:
            with plugin.reporting_errors():
                randomiser.prepare(builder)
        instances = find_instances(model := builder.compile(), labelled.objects, labelled.robot)
        renderer = Renderer(model, plan.size, plan.quality)
        self.stage = Stage(renderer, instances, (*labelled.cameras, *plan.new_cameras))
        self._randomised_for: object = None

    def close(self) -> None:
        self.stage.renderer.close()

    def set(self, variant: TakeVariant, frame: int, qpos: Array) -> None:
        each_frame = any(randomiser.each == "frame" for _, randomiser in self._randomisers)
        wanted = variant.take, variant.number, frame if each_frame else 0
        if self._randomisers and wanted != self._randomised_for:
            self._randomise(variant, frame)
            self._randomised_for = wanted
        self.stage.renderer.pose(qpos)

    def _randomise(self, variant: TakeVariant, frame: int) -> None:
        self.stage.begin(variant.tour)
        self.stage.restore_look()
        take = zlib.crc32(variant.take.encode(errors="replace"))
        for place, (plugin, randomiser) in enumerate(self._randomisers):
            when = frame + 1 if randomiser.each == "frame" else 0
            rng = np.random.default_rng([take, variant.number, place, when, self.plan.seed])
            with plugin.reporting_errors():
                randomiser.apply(self.stage, rng)
        self.stage.show_changes()
