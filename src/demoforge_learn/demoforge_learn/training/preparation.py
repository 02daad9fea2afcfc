"""Gets a recipe of either kind ready to train: its examples, its description and its learner."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_core.workers import available_cores
from demoforge_data.dataset.mix import MixPart
from demoforge_learn.baseline.examples import StateExamples
from demoforge_learn.baseline.learner import StateLearner
from demoforge_learn.training.checkpoint import Checkpoint, CheckpointDescription
from demoforge_learn.training.loop import Learner, choose_device
from demoforge_learn.training.recipes import ImageRecipe, Recipe
from demoforge_learn.vision.examples import ImageExamples
from demoforge_learn.vision.learner import ImageLearner
from demoforge_sim.synthetic.plan import load_plan


class TrainingRun(ExitStack):
    """Making one refuses a bad device or render config. Then call `read`, and `learner`."""

    def __init__(self, recipe: Recipe, render: str, device: str, threads: int | None) -> None:
        super().__init__()
        self._recipe, self._render, self.rows = recipe, render, 0
        if isinstance(recipe, ImageRecipe):
            self._plan = load_plan(render or None, recipe.size, "fast", recipe.seed)
            self._device, self._threads = choose_device(device), threads or available_cores()
        elif render:
            raise DemoforgeError("--render-config varies images, so it needs --recipe images.")
        else:
            # The network is so small that more threads or a GPU would mostly wait for each other.
            self._device = choose_device("cpu" if device == "auto" else device)
            self._threads = threads or 1

    def read(
        self,
        mix: Sequence[MixPart],
        earlier: Checkpoint | None,
        out: Path,
        advance: Callable[[], None],
    ) -> CheckpointDescription:
        """Read the takes, and describe the policy that they will make.

        Args:
            earlier: The policy whose training goes on.
            out: Where the policy will be.
        """
        recipe, knowledge = self._recipe, None
        like = earlier.description.interface if earlier else None
        seeds = earlier.description.layout_seeds if earlier else ()
        self._make: Callable[[], Learner]
        examples: ImageExamples | StateExamples
        if isinstance(recipe, ImageRecipe):
            scratch = next(folder for folder in out.absolute().parents if folder.is_dir())
            examples = images = ImageExamples(mix, recipe, self._plan, scratch, like)
            self.enter_context(images).read(advance)
            knowledge = images.knowledge()
            self._make = lambda: ImageLearner(recipe, images, self._device, self._threads)
        else:
            examples = states = StateExamples.read(mix, advance, recipe.actions, like)
            self._make = lambda: StateLearner(recipe, states, self._device, self._threads)
        self.rows, origin = len(examples), examples.origin
        return CheckpointDescription(
            task=origin.task,
            robot=origin.robot,
            task_is_built_in=origin.task_is_built_in,
            dataset=", ".join(each.dataset.path.resolve().name for each in mix),
            takes=sum(len(each.takes) for each in mix),
            data_sha256=examples.sha256(),
            layout_seeds=tuple(sorted({*origin.layout_seeds, *seeds})),
            longest_take_s=origin.longest_take_s,
            layout=origin.layout,
            subtasks=origin.subtasks,
            data={os.path.relpath(p.dataset.path.resolve(), out.resolve()): p.share for p in mix},
            interface=examples.interface,
            recipe=recipe,
            knowledge=knowledge,
            render=self._render,
        )

    def learner(self) -> Learner:
        return self.enter_context(closing(self._make()))
