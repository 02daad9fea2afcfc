"""Keeps a simulation in step with the wall clock."""

from collections.abc import Iterator

from demoforge_core.streams.samples import NS, JointSample
from demoforge_sim.physics.simulation import TICKS_A_STATE, Simulation

MAX_CATCH_UP_S = 1.0
# Wider than the smallest jump that a controller notices, so that no reset leaves the two apart.
_NEAR_RAD = 0.05


class RealTimeStepper:
    """Steps a simulation up to the present. Stamps are the Unix start time plus simulated time.

    It follows the Unix clock and not a monotonic one. Takes are cut by other nodes' Unix stamps,
    which a monotonic clock would trail for good once the machine had slept.
    """

    def __init__(self, simulation: Simulation, now_ns: int) -> None:
        self.stalls = 0
        self._simulation = simulation
        self._unconfirmed = set(simulation.arms)
        simulation.epoch_ns = now_ns - simulation.tick * simulation.tick_ns

    def catch_up(self, now_ns: int) -> Iterator[None]:
        """Step until now, pausing at each instant at which a state is due."""
        simulation = self._simulation
        behind_ns = now_ns - simulation.stamp_ns
        if abs(behind_ns) > MAX_CATCH_UP_S * NS:
            # By whole states, so that the stamps stay on their grid.
            simulation.epoch_ns += behind_ns - behind_ns % (TICKS_A_STATE * simulation.tick_ns)
            behind_ns %= TICKS_A_STATE * simulation.tick_ns
            self.stalls += 1
        due = behind_ns // simulation.tick_ns
        while due > 0:
            ticks = min(due, TICKS_A_STATE - simulation.tick % TICKS_A_STATE)
            simulation.step(ticks)
            due -= ticks
            if simulation.tick % TICKS_A_STATE == 0:
                yield

    def note_reset(self) -> None:
        self._unconfirmed = set(self._simulation.arms)

    def command(self, arm: str, command: JointSample) -> None:
        """Pass a command on, unless it is for the pose from before a reset."""
        if arm in self._unconfirmed:
            if abs(command.position - self._simulation.arms[arm].joints).max() > _NEAR_RAD:
                return
            self._unconfirmed.remove(arm)
        self._simulation.command(arm, command)

    def awaits_command(self, arm: str) -> bool:
        return arm in self._unconfirmed
