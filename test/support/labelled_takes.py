"""Gives a numbered take of one second what a live rollout knows of each row."""

from dataclasses import replace

import numpy as np

from demoforge_core.streams.series import ControlStream
from demoforge_data.take.meta import Span
from numbered_takes import with_arm

OPERATOR, POLICY = 1, 2


def with_labels(take):
    """The first subtask has frames 0 to 11. The operator has control in frames 16 to 24."""
    t = take.arms["arm"].joints.t
    driver = np.where((t > 0.51) & (t < 0.81), OPERATOR, POLICY).astype(float)
    control = ControlStream(t, *np.ones((6, len(t))), driver=driver)
    spans = (
        Span(description="reach the cube", start_s=0, end_s=0.39),
        Span(signal="lifted", start_s=0.39, end_s=t[-1]),
    )
    said = {"source": "policy", "policy": "act", "subtasks": {"arm": spans}}
    return replace(with_arm(take, control=control), meta=take.meta.model_copy(update=said))
