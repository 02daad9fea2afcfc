import math

import numpy as np
import pytest

from demoforge_control.controller.one_euro import OneEuroFilter

PERIOD_S, TICKS_A_SAMPLE = 0.004, 8


def filtered(signal, seconds, beta):
    """The output and the speed estimate at each tick, with both cutoffs at 1 Hz."""
    one_euro, rows = OneEuroFilter.resting_at(np.array([signal(0)])), []
    for tick in range(1, round(seconds / PERIOD_S) + 1):
        if tick % TICKS_A_SAMPLE == 0:
            one_euro.observe(np.array([signal(tick * PERIOD_S)]), TICKS_A_SAMPLE * PERIOD_S, 1.0)
        one_euro.advance(PERIOD_S, 1.0, beta)
        rows.append((one_euro.output[0], one_euro.speed[0]))
    return np.transpose(rows)


def test_a_still_signal_passes_bit_for_bit():
    output, _ = filtered(lambda t: 0.1, 1, beta=2)
    assert (output == 0.1).all()


@pytest.mark.parametrize("beta", [0, 2, 10])
def test_a_ramp_lags_by_the_time_constant_of_the_cutoff_at_its_speed(beta):
    speed = 0.5
    output, _ = filtered(lambda t: speed * t, 4, beta)
    times = PERIOD_S * np.arange(1, len(output) + 1)
    lag_s = (times - output / speed)[-TICKS_A_SAMPLE:].mean()
    sample_age_s = (TICKS_A_SAMPLE - 1) / 2 * PERIOD_S
    assert lag_s == pytest.approx(1 / (math.tau * (1 + beta * speed)) + sample_age_s, rel=1e-3)


def test_the_speed_estimate_does_not_pulse_between_samples():
    _, speed = filtered(lambda t: 0.5 * t, 4, beta=2)
    assert speed[-3 * TICKS_A_SAMPLE :] == pytest.approx(0.5, rel=1e-6)


def test_tremor_is_cut_to_a_fifth():
    output, _ = filtered(lambda t: 0.003 * math.sin(math.tau * 8 * t), 3, beta=2)
    assert 0 < abs(output[-250:]).max() < 0.003 / 5


def test_a_step_is_approached_without_overshoot():
    output, _ = filtered(lambda t: float(t > 0), 3, beta=2)
    assert (np.diff(output) >= 0).all()
    assert 1 - 1e-6 < output[-1] <= 1
