"""A snapshot and what each tick reports are enough to run the controller again."""

import pytest

from demoforge_control.controller.replay import replay_commands
from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import ControllerDocument
from demoforge_core.streams.refusal import Refusal, RefusalCode
from demoforge_core.streams.samples import Mode, Request


class RecordedRun:
    """A run through every mode, with a snapshot through JSON after each part of it."""

    def __init__(self, bench):
        self.bench, self.snapshots = bench, []
        bench.deadman_held = True
        self._run(0)
        self._run(0.2)
        self._run(0.1, Request.ENGAGE)
        bench.move_leader((0.03, 0.08, -0.04), (0.1, 0, 0.2))
        bench.trigger, bench.pos_scale = 0.8, 0.6
        self._run(0.15)
        self._run(1.2)
        self._run(0.1, Request.RECLUTCH)
        bench.move_leader((0, -0.05, 0.05))
        self._run(0.2)
        leader, bench.leader = bench.leader, None
        self._run(0.6)
        bench.leader = leader
        self._run(0.3)
        bench.ask(Request.ENGAGE)
        bench.move_leader((0.05, 0, 0))
        self._run(0.2)
        bench.action = bench.home + 0.1, 0.3
        self._run(0.2, Request.POLICY)
        self._run(0.1, Request.HOME)
        home, bench.second_publisher = bench.arm, Refusal(RefusalCode.SECOND_PUBLISHER, "as a test")
        self._run(0.05)
        bench.contested, bench.arm = True, home + 0.1
        self._run(0.05)
        bench.second_publisher, bench.contested, bench.arm = None, False, home
        self._run(0.05)
        bench.follower_fault = Refusal(RefusalCode.PROTECTIVE_STOP, "as a test")
        self._run(0.1)
        bench.deadman_held = False
        bench.run(0.1)
        self.ticks = [output.report for output in bench.outputs]
        self.leader = {i.leader.stamp_ns: i.leader for i in bench.inputs if i.leader}
        self.follower = {i.follower.stamp_ns: i.follower for i in bench.inputs if i.follower}
        self.actions = {i.action.stamp_ns: i.action for i in bench.inputs if i.action}

    def _run(self, seconds, request=Request.NONE):
        if request:
            assert self.bench.ask(request) == ""
        self.bench.run(seconds)
        text = self.bench.controller.snapshot().model_dump_json()
        self.snapshots.append(ControllerDocument.from_json(text, "a snapshot"))


@pytest.fixture(scope="module")
def run(bench_type):
    floor = {"shape": "below", "height": 0.28}
    return RecordedRun(bench_type(deadman=True, max_excursion_m=0.05, keep_out=[floor]))


def bits(commands):
    return [(c.stamp_ns, c.position.tobytes(), c.gripper) for c in commands if c]


def test_replay_from_any_snapshot_gives_the_same_bits(run):
    assert {tick.mode for tick in run.ticks} == set(Mode) - {Mode.ENGAGING}
    for snapshot in run.snapshots:
        recorded = [output.command for output in run.bench.outputs[snapshot.state["tick"] :]]
        replayed = replay_commands(snapshot, run.ticks, run.leader, run.follower, run.actions)
        assert bits(replayed) == bits(recorded)


def test_a_missing_tick_or_sample_is_named(run):
    with pytest.raises(DemoforgeError, match="tick 11 was not recorded"):
        list(
            replay_commands(
                run.snapshots[0], run.ticks[:10] + run.ticks[11:], run.leader, run.follower
            )
        )
    with pytest.raises(DemoforgeError, match=f"leader's sample stamped {min(run.leader)}"):
        list(replay_commands(run.snapshots[0], run.ticks, {}, run.follower))


def test_a_snapshot_of_another_version_is_not_run(run):
    older = run.snapshots[0].model_copy(update={"controller_version": 1})
    with pytest.raises(DemoforgeError, match="snapshot is of version 1"):
        list(replay_commands(older, run.ticks, run.leader, run.follower))


def test_a_damaged_snapshot_is_named(run):
    snapshot = run.snapshots[-1]
    damaged = snapshot.model_copy(update={"state": snapshot.state | {"guard": {}}})
    with pytest.raises(DemoforgeError, match=r"snapshot, state\.guard\.command"):
        list(replay_commands(damaged, run.ticks, run.leader, run.follower))
