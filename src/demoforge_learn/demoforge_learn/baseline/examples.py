"""Takes as the rows that the baseline learns from."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from demoforge_core.geometry.poses import Array
from demoforge_core.streams.series import true_runs
from demoforge_data.dataset.mix import MixPart
from demoforge_data.features.episode import cut_episode
from demoforge_data.features.observations import keyed_vectors
from demoforge_data.features.plan import ExportPlan
from demoforge_data.features.settings import ExportSettings
from demoforge_data.features.signals import OBJECTS, WORLD_TOOL_POSE, extra_names
from demoforge_data.take.contents import Take
from demoforge_data.take.object_joints import OBJECT_JOINTS
from demoforge_data.take.variables import VARIABLES
from demoforge_learn.baseline.features import features
from demoforge_learn.env.interface import PolicyInterface
from demoforge_learn.training.episodes import (
    TrainingOrigin,
    acts_in_tool_space,
    demonstrated_rows,
    each_take,
    first_takes,
    shares_of,
)
from demoforge_learn.training.outputs import TOOL_POSE, Floats, origins, relative
from demoforge_learn.training.recipes import ActionChoice

_OBSERVED = (WORLD_TOOL_POSE, OBJECTS, OBJECT_JOINTS, VARIABLES)


@dataclass(frozen=True)
class StateExamples:
    interface: PolicyInterface
    origin: TrainingOrigin
    inputs: Floats
    origins: Floats
    """What each row's actions are counted from."""
    actions: Floats
    last_rows: NDArray[np.intp]
    """Of each row's take."""
    part_ends: NDArray[np.intp]
    """For each dataset, one past its last row."""
    shares: Array

    @classmethod
    def read(
        cls,
        mix: Sequence[MixPart],
        advance: Callable[[], None],
        actions: ActionChoice = "auto",
        like: PolicyInterface | None = None,
    ) -> Self:
        """Read takes as rows, with the tools' and the objects' poses both in the world frame.

        Args:
            like: The interface of a policy whose training goes on. It keeps what it observed.
        """
        firsts = first_takes(mix)
        settings, origin = _settings(firsts, actions, like), TrainingOrigin.of(firsts[0])
        plan, part_rows = None, [0] * len(mix)
        parts: list[tuple[Floats, ...]] = []
        for each in each_take(mix, advance):
            take = each.dataset.read(each.name, lean=True)
            with each.named_in_errors():
                own = ExportPlan.of(take, {}, settings, "joints")
                (plan := plan or own).refuse_unlike(own)
                episode = cut_episode(take, {}, plan, "")
            interface = PolicyInterface.of(plan)
            rows = keyed_vectors(episode.state, episode.extra)
            commanded = episode.action.astype(np.float32)
            kept = demonstrated_rows(episode)
            columns = features(interface, rows), origins(interface, rows), commanded
            for start, end in true_runs(kept):
                parts.append(tuple(column[start:end] for column in columns))
            part_rows[each.part] += int(kept.sum())
            origin.add(take)
        inputs, starts, commands = map(np.concatenate, zip(*parts, strict=True))
        lengths = [len(part[0]) for part in parts]
        last_rows = np.repeat(np.cumsum(lengths) - 1, lengths)
        mixture = np.cumsum(part_rows), shares_of(mix, part_rows)
        return cls(interface, origin, inputs, starts, commands, last_rows, *mixture)

    def __len__(self) -> int:
        return len(self.inputs)

    def sha256(self) -> str:
        shares = self.shares.tobytes() if len(self.shares) > 1 else b""
        return hashlib.sha256(self.actions.tobytes() + self.origins.tobytes() + shares).hexdigest()

    def draw_rows(self, rng: np.random.Generator, count: int) -> NDArray[np.intp]:
        starts = np.concatenate([[0], self.part_ends[:-1]])
        parts = np.repeat(np.arange(len(starts)), rng.multinomial(count, self.shares))
        return rng.integers(starts[parts], self.part_ends[parts])

    def targets(self, rows: NDArray[np.intp], chunk: int) -> Floats:
        """Give a chunk of actions from each row on. Past a take's end, its last is repeated."""
        ahead = np.minimum(rows[:, None] + np.arange(chunk), self.last_rows[rows, None])
        return relative(self.interface, self.actions[ahead], self.origins[rows]).reshape(
            len(rows), -1
        )


def _settings(
    firsts: Sequence[Take], actions: ActionChoice, like: PolicyInterface | None
) -> ExportSettings:
    """Choose what a policy observes and predicts, of what its first take has."""
    in_tool_space = acts_in_tool_space(firsts, actions, like)
    usual = (*_OBSERVED, TOOL_POSE) if in_tool_space else _OBSERVED
    extra = tuple(
        name for name in (like.extra if like else usual) if name in extra_names(firsts[0])
    )
    return ExportSettings(cameras={}, extra=extra, action=TOOL_POSE if in_tool_space else None)
