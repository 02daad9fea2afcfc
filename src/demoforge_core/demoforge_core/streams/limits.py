"""What a sound stream may do. The recorder and `validate` both judge a take by these."""

import numpy as np

from demoforge_core.geometry.poses import Array

MAX_SILENCE_S = 0.5
"""The longest pause of a leader or a controller, and the longest wait for any stream."""
MAX_MISSING_END_S = 0.25
"""How much of a take's start or end the arm's streams may lack."""
RATE_TOLERANCE = 0.05
MIN_SAMPLES_FOR_A_RATE = 10
MAX_CLOCK_OFFSET_S = 5.0
"""Stamps that are further than this from a sample's arrival are on another clock."""
MAX_FROZEN_S = 1.0
MIN_MOTION = 0.05
"""In radians of any joint."""

_JITTER_S = 0.15


def usual_step_s(steps_s: Array) -> float:
    """Find the median of the times between a stream's samples."""
    middle = len(steps_s) // 2
    return float(np.partition(steps_s, middle)[middle])


def is_on_a_grid(steps_s: Array) -> bool:
    """Tell whether a stream's stamps are exact multiples of a period, as a simulator's are."""
    period_s = usual_step_s(steps_s)
    return bool(period_s > 0 and np.mean(np.abs(steps_s - period_s) < 1e-6) > 0.75)


def gap_limit_s(steps_s: Array) -> float:
    """Find the longest step that is no gap: on a grid no tick may be missing, elsewhere a few."""
    period_s = usual_step_s(steps_s)
    return 1.9 * period_s if is_on_a_grid(steps_s) else max(_JITTER_S, 3 * period_s)
