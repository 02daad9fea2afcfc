"""Runs a controller again from what it published, and from the samples that it consumed."""

from collections.abc import Iterable, Iterator, Mapping

from demoforge_control.eef_delta import EefDeltaController, Inputs
from demoforge_core.documents import ControllerDocument
from demoforge_core.errors import DemoforgeError
from demoforge_core.samples import ControlSample, JointSample


def replay_commands(
    snapshot: ControllerDocument,
    ticks: Iterable[ControlSample],
    leader: Mapping[int, JointSample],
    follower: Mapping[int, JointSample],
) -> Iterator[JointSample]:
    """The command of each tick after the snapshot. The samples are by stamp."""
    controller = EefDeltaController.restore(snapshot)
    number = snapshot.state["tick"]
    leader_ns, follower_ns = snapshot.state["leader_stamp_ns"], snapshot.state["follower_stamp_ns"]
    for tick in ticks:
        if tick.tick <= number:
            continue
        if tick.tick != number + 1:
            raise DemoforgeError(f"the controller's tick {number + 1} was not recorded.")
        inputs = Inputs(
            stamp_ns=tick.stamp_ns,
            pos_scale=tick.next_pos_scale,
            leader=_if_new("leader", leader, tick.leader_stamp_ns, leader_ns),
            follower=_if_new("follower", follower, tick.follower_stamp_ns, follower_ns),
            leader_age_s=tick.leader_age_s,
            follower_age_s=tick.follower_age_s,
            request=tick.request,
            deadman_held=tick.deadman_held,
        )
        number, leader_ns, follower_ns = tick.tick, tick.leader_stamp_ns, tick.follower_stamp_ns
        if command := controller.step(inputs).command:
            yield command


def _if_new(
    source: str, samples: Mapping[int, JointSample], stamp_ns: int, previous_ns: int
) -> JointSample | None:
    if stamp_ns == previous_ns:
        return None
    if stamp_ns not in samples:
        raise DemoforgeError(f"the {source}'s sample stamped {stamp_ns} was not recorded.")
    return samples[stamp_ns]
