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
        renderer = Renderer(model, plan.size, plan.quality, labelled.placer)
        self.stage = Stage(renderer, instances, (*labelled.cameras, *plan.new_cameras))
        # Those up to the first that draws for each frame need not be applied again in a take.
        eaches = [randomiser.each for _, randomiser in self._randomisers]
        self._steady = [*eaches, "frame"].index("frame")
        self._steady_look = self.stage.own_look
        self._variant: TakeVariant | None = None
        self._frame: int | None = None

    def close(self) -> None:
        self.stage.renderer.close()

    def set(self, variant: TakeVariant, frame: int, state: Array) -> None:
        """Give the stage that frame's look, and pose it."""
        stage, count = self.stage, len(self._randomisers)
        if count and variant is not self._variant:
            stage.begin(variant.tour)
            stage.restore(stage.own_look)
            self._apply(range(self._steady), variant, frame)
            self._variant, self._frame = variant, None
            if self._steady < count:
                self._steady_look = stage.look()
            else:
                stage.show_changes()
        if self._steady < count and frame != self._frame:
            stage.restore(self._steady_look)
            self._apply(range(self._steady, count), variant, frame)
            self._frame = frame
            stage.show_changes()
        stage.renderer.pose(state)

    def _apply(self, places: range, variant: TakeVariant, frame: int) -> None:
        take = zlib.crc32(variant.take.encode(errors="replace"))
        for place in places:
            plugin, randomiser = self._randomisers[place]
            when = frame + 1 if randomiser.each == "frame" else 0
            rng = np.random.default_rng([take, variant.number, place, when, self.plan.seed])
            with plugin.reporting_errors():
                randomiser.apply(self.stage, rng)
