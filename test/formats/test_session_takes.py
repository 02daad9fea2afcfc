"""What becomes of the bag of `teleop record` when no recorder announced takes in it."""

import numpy as np
import pytest

from bag_files import JOINTS, angles, at, float_array, joint_state, write_bag
from demoforge_data.dataset.destination import DatasetOutput
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.dataset.session import session_bag
from demoforge_formats.rosbag2.session_takes import build_takes

TIMES = np.arange(101) / 50


def rig_topics(frame="arm/base"):
    for t in TIMES:
        for topic, lead_s in (("/arm/joint_states", 0), ("/arm/command", 0.02)):
            values = [*angles(t + lead_s), 0.25]
            yield topic, t, joint_state(at(t), [*JOINTS, "gripper"], values, frame=frame)


def session(path, messages, built=True):
    with DatasetOutput(path).owned("", "teleop", "recording", keys={"name": "pick it"}) as owner:
        session_bag(path).parent.mkdir()
        write_bag(session_bag(path), messages)
        if built:
            build_takes(owner.dataset, None)
    return DatasetReader(path)


@pytest.mark.parametrize(("frame", "is_known"), [("arm/base", True), ("", False)])
def test_plain_topics_become_a_take_that_exports(cli, tmp_path, frame, is_known):
    dataset = session(tmp_path / "session", rig_topics(frame))
    (take,) = map(dataset.read, dataset.take_names())
    np.testing.assert_allclose(take.arms["arm"].command.position, angles(TIMES + 0.02))
    assert set(take.arms["arm"].gripper.command) == {0.25}
    assert ("gripper" not in take.meta.arms["arm"].unknown) == is_known
    result = cli("dataset", "convert", dataset.path, "--to", "lerobot", "--out", tmp_path / "out")
    assert result.exit_code == 0, result.stderr


def test_a_session_without_takes_leads_to_the_command_that_makes_them(cli, tmp_path):
    path = session(tmp_path / "session", rig_topics(), built=False).path
    for command in (("dataset", "convert", path, "--to", "lerobot"), ("train", path)):
        assert f"demoforge dataset import {path}" in cli(*command).stderr
    assert cli("dataset", "import", path, "--out", tmp_path / "takes").exit_code == 0


def test_a_doubtful_command_is_not_guessed(cli, tmp_path):
    states = (entry for entry in rig_topics() if entry[0] == "/arm/joint_states")
    efforts = (("/effort_controller/commands", t, float_array([9] * 4)) for t in TIMES)
    dataset = session(tmp_path / "session", [*states, *efforts])
    assert dataset.take_names() == []
    said = cli("dataset", "import", dataset.path).stderr
    assert f"import {dataset.path} --mapping FILE" in said
    assert "/effort_controller/commands may command it" in said
