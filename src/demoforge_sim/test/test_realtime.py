"""Keeping up with a clock, whose readings the tests supply."""

import numpy as np
import pytest

from demoforge_core.streams.samples import NS, JointSample
from demoforge_sim.physics.realtime import RealTimeStepper

START = 1_800_000_000 * NS + 123
MS = 1_000_000


@pytest.fixture
def clock(simulation):
    return RealTimeStepper(simulation, START)


@pytest.fixture
def stamps_until(simulation, clock):
    """Catches up, and gives the stamps of the states that fell due, in ms since the start."""
    return lambda ms: [(simulation.stamp_ns - START) / MS for _ in clock.catch_up(START + ms * MS)]


def test_uneven_wake_ups_give_an_even_grid(simulation, stamps_until):
    assert [stamps_until(ms) for ms in (1, 7, 9, 9, 31, 35)] == [[], [], [8], [], [16, 24], [32]]
    assert simulation.tick == 17


def test_it_makes_up_for_a_hiccup_with_no_state_missing(clock, stamps_until):
    assert stamps_until(900) == list(range(8, 900, 8))
    assert clock.stalls == 0


@pytest.mark.parametrize(("jump_ms", "next_ms"), [(60_003, 60_008), (-60_003, -60_000)])
def test_after_a_long_stall_or_a_clock_set_back_it_skips_to_now_on_its_grid(
    simulation, clock, stamps_until, jump_ms, next_ms
):
    stamps_until(16)
    assert stamps_until(jump_ms) == []
    assert stamps_until(next_ms + 8) == [next_ms, next_ms + 8]
    assert (simulation.tick, clock.stalls) == (16, 1)


def test_it_waits_for_a_clock_that_slips_back_a_little(clock, stamps_until):
    stamps_until(400)
    assert stamps_until(100) == []
    assert stamps_until(408) == [408]
    assert clock.stalls == 0


def test_stamps_go_on_through_a_reset(simulation, stamps_until):
    stamps_until(16)
    assert simulation.reset("narrow", 0, 1).stamp_ns == START + 16 * MS
    assert stamps_until(32) == [24, 32]


def test_after_a_reset_commands_count_only_from_one_near_the_arm(simulation, clock):
    home = np.array(simulation.arms["arm"].description.home)

    def taken(offset):
        clock.command("arm", JointSample(simulation.stamp_ns, home + offset, 0.0))
        return bool(len(simulation.observe()[0].servo_inputs))

    assert [taken(offset) for offset in (0.3, 0.01, 0.3)] == [False, True, True]
    simulation.reset("narrow", 0, 1)
    clock.note_reset()
    assert not taken(0.3)
    assert clock.awaits_command("arm")
