import numpy as np
import pytest

from demoforge_data.take.lag import best_lag, speed_lag

T = np.arange(0, 15, 0.008)


def motion(t):
    return np.column_stack([np.sin(t + np.sin(0.7 * t)), 0.3 * np.cos(1.3 * t)])


def bursts(t):
    return sum(np.tanh((t - at) / width) for at, width in ((3, 0.3), (7, 0.6), (11, 0.2)))[:, None]


@pytest.mark.parametrize("delay", [0.0, 0.026, 0.198, 0.9, -0.41])
def test_a_delay_is_found_to_a_millisecond_between_different_rates(delay):
    other = np.arange(2, 13, 1 / 67)
    lag = best_lag(T, motion(T), other, motion(other - delay))
    assert lag.seconds == pytest.approx(delay, abs=1e-9)
    assert lag.residual < 1e-4
    expected = np.sqrt(np.mean(np.square(motion(other) - motion(other - delay))))
    assert lag.unshifted_residual == pytest.approx(expected, abs=1e-4)


def test_a_signal_at_rest_has_no_lag():
    still = np.ones((len(T), 2))
    assert best_lag(T, still, T, still).seconds == 0
    assert speed_lag(T, still, T, motion(T)) is None


def test_rows_that_are_not_finite_are_left_out():
    late = bursts(T - 0.2)
    late[100:110] = np.nan
    assert best_lag(T, bursts(T), T, late).seconds == 0.2
    assert speed_lag(T, bursts(T), T, late) == 0.2
    assert np.isnan(best_lag(T, bursts(T), T, late * np.nan).residual)
    assert speed_lag(T, bursts(T), T, late * np.nan) is None


@pytest.mark.parametrize("delay", [0.0, 0.488, -0.9])
def test_speeds_give_the_delay_whatever_the_coordinates(delay):
    assert speed_lag(T, bursts(T), T, 4 + bursts(T - delay) * [-3, 0.5, 1]) == delay


def test_motions_that_do_not_overlap_have_no_speed_lag():
    assert speed_lag(T, motion(T), T + 100, motion(T)) is None
