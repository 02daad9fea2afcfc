"""Random datasets keep their numbers through each format that demoforge writes and reads."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import demoforge
from demoforge_core.streams.series import GripperStream, JointStream, VectorStream
from demoforge_data.take.contents import ArmStreams
from lerobot_v2_files import write_v2
from numbered_takes import make_take, write_dataset

FORMATS = ["lerobot", "lerobot-v2", "groot", "robomimic", "isaaclab"]
FLOAT32 = 1e-6

# Shrinking a failure would take minutes.
seeded = settings(max_examples=3, derandomize=True, deadline=None, phases=[Phase.generate])
generators = st.integers(0, 2**32).map(np.random.default_rng)
lengths = st.lists(st.integers(8, 20), min_size=1, max_size=2)
words = st.text(st.characters(categories=["L", "N", "P", "Zs"]), min_size=1, max_size=12)


def waves(rng, t, width, size):
    """Smooth motion, since a dataset is validated before it is exported."""
    centre, speed, phase = rng.uniform((-1, 0.5, 0), (1, 1.5, 6), (width, 3)).T
    return size * (centre + 0.2 * np.sin(t[:, None] * speed + phase))


def poses(rng, t):
    turns = waves(rng, t, 4, 0.5) + rng.permutation([1, 0, 0, 0])
    return np.hstack([waves(rng, t, 3, 0.4), turns / np.linalg.norm(turns, axis=1, keepdims=True)])


def random_arm(rng, t, joints, has_gripper):
    """Its commands are one row ahead of what is measured."""
    longer = np.append(t, t[-1] + t[1])
    angles, tool = waves(rng, longer, joints, 1), poses(rng, longer)
    closing = 0.5 + waves(rng, longer, 1, 0.4)[:, 0]
    return ArmStreams(
        joints=JointStream(t, angles[:-1]),
        command=JointStream(t, angles[1:]),
        tcp=VectorStream(t, tool[:-1]),
        target=VectorStream(t, tool[1:]),
        gripper=GripperStream(t, closing[1:], closing[:-1]) if has_gripper else None,
    )


def through(source, to, **options):
    """Export a dataset and import that. Returns the new dataset's path and its takes."""
    out = source.with_name(f"{source.name}-{to}")
    export = out.with_suffix(".hdf5" if to in ("robomimic", "isaaclab", "episodes") else ".export")
    demoforge.convert(source, to=to, out=export, **options)
    result = demoforge.import_dataset(export, out=out)
    assert (result.issues, result.unreadable) == ([], {})
    return out, list(map(demoforge.Dataset(out).read, result.takes))


def assert_same_poses(found, expected):
    signs = np.sign(np.sum(found[:, 3:] * expected[:, 3:], axis=1, keepdims=True))
    found = np.hstack([found[:, :3], found[:, 3:] * signs])
    np.testing.assert_allclose(found, expected, atol=FLOAT32)


def cube_in(take):
    """A robomimic file has it among its observations, under no object's name."""
    return (take.objects.get("cube") or take.channels["obs_object"]).values


def assert_same_arm(found, expected, action):
    if action == "joints":
        for stream in ("joints", "command"):
            values = [getattr(arm, stream).position for arm in (found, expected)]
            np.testing.assert_allclose(*values, atol=FLOAT32)
    else:
        assert_same_poses(found.tcp.values, expected.tcp.values)
        assert_same_poses(found.target.values, expected.target.values)
    assert bool(found.gripper) == bool(expected.gripper)
    for field in ("command", "position") if expected.gripper else ():
        values = [getattr(arm.gripper, field) for arm in (found, expected)]
        np.testing.assert_allclose(*values, atol=FLOAT32)


@pytest.mark.parametrize("to", FORMATS)
@seeded
@given(
    rng=generators,
    lengths=lengths,
    arms=st.dictionaries(
        st.sampled_from(["arm", "left", "right"]),
        st.tuples(st.integers(1, 7), st.booleans()),
        min_size=1,
        max_size=2,
    ),
    action=st.sampled_from(["joints", "tool_pose", "tool_delta"]),
    rate_hz=st.sampled_from([10, 30, 50]),
    instruction=words,
    then=st.sampled_from(FORMATS),
)
def test_takes_keep_their_numbers_through_two_formats(
    to, rng, lengths, arms, action, rate_hz, instruction, then
):
    takes = []
    for number, length in enumerate(lengths, 1):
        t = np.arange(length) / rate_hz
        counts = {name: joints for name, (joints, _) in arms.items()}
        said = {"instruction": instruction, "duration_s": t[-1], "sample_rate_hz": rate_hz}
        streams = {name: random_arm(rng, t, *shape) for name, shape in arms.items()}
        take = make_take(number, arms=counts, cameras=(), **said)
        objects = {"cube": VectorStream(t, poses(rng, t))}
        takes.append(replace(take, arms=streams, objects=objects, channels={}))
    with tempfile.TemporaryDirectory() as folder:
        source = write_dataset(Path(folder, "takes"), takes).path
        (config := Path(folder, "export.yaml")).write_text(f"rate_hz: {rate_hz}")
        once, first = through(source, to, action=action, config=config)
        _, second = through(once, then)
    for back in (first, second):
        for found, expected in zip(back, takes, strict=True):
            assert (found.meta.instruction, found.meta.sample_rate_hz) == (instruction, rate_hz)
            assert list(found.arms) == list(expected.arms)
            # From robomimic it is a channel, which an export has only as an `extra`.
            if back is first or to != "robomimic":
                assert_same_poses(cube_in(found), expected.objects["cube"].values)
            for name, arm in expected.arms.items():
                assert not set(found.meta.arms[name].unknown) - {"base_pose"}
                assert_same_arm(found.arms[name], arm, action)


# Isaac Lab has a sign for the gripper, and so refuses an action that is not known.
@pytest.mark.parametrize("to", [name for name in FORMATS if name != "isaaclab"])
@seeded
@given(
    rng=generators,
    lengths=lengths,
    joints=st.lists(words, min_size=1, max_size=6, unique=True),
    size=st.sampled_from([1, 90, 2048]),
    rate_hz=st.sampled_from([5, 12.5, 30]),
)
def test_another_tools_numbers_pass_unchanged_whatever_their_units(
    to, rng, lengths, joints, size, rate_hz
):
    names, episodes = [f"{joint}.pos" for joint in joints], []
    for length in lengths:
        rows = waves(rng, np.arange(length + 1) / rate_hz, len(names), size).astype(np.float32)
        episodes.append({"observation.state": rows[:-1], "action": rows[1:]})
    with tempfile.TemporaryDirectory() as folder:
        theirs = write_v2(Path(folder, "theirs"), episodes, names, fps=rate_hz)
        _, back = through(demoforge.import_dataset(theirs, out=Path(folder, "takes")).path, to)
    for take, rows in zip(back, episodes, strict=True):
        record = take.meta.source_record
        assert take.meta.sample_rate_hz == rate_hz
        assert all("joints" in arm.unknown for arm in take.meta.arms.values())
        for vector, key in ((record.state, "observation.state"), (record.action, "action")):
            assert list(record.arrays[vector.channel].names) == names
            np.testing.assert_array_equal(take.channels[vector.channel].values, rows[key])


@seeded
@given(start_s=st.floats(0, 0.3), rate_hz=st.sampled_from([10, 25, 50]))
def test_a_simulated_takes_poses_come_back_from_isaac_sims_episodes(collected, start_s, rate_hz):
    with tempfile.TemporaryDirectory() as folder:
        source = Path(shutil.copytree(collected.path, Path(folder, "takes")))
        demoforge.mark(source, demoforge.Selection(takes=[1]), trim=(start_s, None))
        (config := Path(folder, "export.yaml")).write_text(f"rate_hz: {rate_hz}")
        _, back = through(source, "episodes", config=config)
        dataset = demoforge.Dataset(source)
        originals = list(map(dataset.read, dataset.take_names()))
    for take, original in zip(back, originals, strict=True):
        state = original.sim.state
        for name, poses in original.objects.items():
            found = take.objects[name]
            rows = poses.nearest(state.t[0] + found.t - found.t[0])
            assert_same_poses(found.values, poses.values[rows])
