"""`teleop_real` from an emulated SO-101 leader to an emulated follower."""

import os

import numpy as np
import pytest
import yaml

from demoforge_core.config.installed_files import find_config
from demoforge_core.streams.documents import StatusDocument
from demoforge_core.streams.samples import Mode
from demoforge_data.checks import validate
from demoforge_data.dataset.reader import DatasetReader
from demoforge_leader.arms.feetech.emulator import EmulatedFeetechArm
from demoforge_leader.arms.feetech.packets import Instruction
from demoforge_ros import topics
from graph import Graph, find_executable
from so101_arms import FOLLOWER, LEADER, REST, write

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not os.getenv("MENAGERIE_ROOT"), reason="MENAGERIE_ROOT is not set"),
]

# As an SO-101 lies when it is switched off: against its stops, past the model's limits.
FOLDED = np.array([0.0, -1.8, 1.69, 1.0, 0.0])


def patient(kind, name, folder, **changes):
    """A built-in config, with watchdogs and rates that a busy test machine can keep to."""
    values = yaml.safe_load(find_config(kind, name).read_text()) | {"stale_s": 1.0} | changes
    (path := folder / f"{kind}.yaml").write_text(yaml.safe_dump(values))
    return path


def test_swapped_ports_move_nothing_and_the_right_ones_record_a_take(tmp_path):
    (tmp_path / "wave.yaml").write_text("name: wave\ninstruction: Wave\nrobot: so101\n")
    dataset, port, follower_port = DatasetReader(tmp_path / "data"), tmp_path / "a", tmp_path / "b"
    arguments = {
        "task": "wave.yaml",
        "out": dataset.path,
        "video": "false",
        "leader": write(tmp_path / "leader.json", LEADER),
        "port": port,
        "follower": patient("follower", "so101", tmp_path, max_step_rad=0.05),
        "follower_port": follower_port,
        "follower_calibration": write(tmp_path / "follower.json", FOLLOWER),
        "controller": patient("controller", "so101_real", tmp_path, rate_hz=50, max_step_rad=0.04),
    }
    with (
        Graph(tmp_path, namespace="/") as graph,
        EmulatedFeetechArm(LEADER, FOLDED) as leader,
        EmulatedFeetechArm(FOLLOWER, FOLDED) as follower,
    ):
        statuses = graph.listen(topics.CONTROL_STATUS.of("arm"))

        def until_status(mode, note=""):
            def reached():
                status = StatusDocument.from_json(statuses[-1].data, "")
                return status.mode == mode and note in status.note

            graph.until(lambda: statuses and reached(), f"{mode.name} {note}")

        def lead(joints, trigger):
            def has_followed():
                joints_now, gripper = follower.pose()
                return abs(joints_now - joints).max() < 0.04 and abs(gripper - trigger) < 0.02

            leader.move(joints, trigger)
            graph.retry(has_followed, "the follower")

        port.symlink_to(follower.port)
        follower_port.symlink_to(leader.port)
        words = (f"{name}:={value}" for name, value in arguments.items())
        launch = graph.run(find_executable("demoforge"), "launch", "teleop_real", *words)
        until_status(Mode.FAULT, "the ports are swapped")
        graph.until(lambda: "another arm" in graph.health("gello_leader"), "the leader's refusal")
        assert not graph.call(topics.ENGAGE.format("arm")).success
        requests = [*leader.requests.copy(), *follower.requests.copy()]
        assert {request.instruction for request in requests} == {Instruction.SYNC_READ}

        for link, arm in ((port, leader), (follower_port, follower)):
            link.unlink()
            link.symlink_to(arm.port)
        until_status(Mode.HOLD)
        assert not any(servo["torque_enable"] for servo in follower.servos.values())
        follower.ideal.sag[1] = 0.025
        graph.press(topics.ENGAGE.format("arm"))
        until_status(Mode.ENGAGED)
        lead(REST, 0.0)
        graph.press(topics.START)
        for joints, trigger in ((REST + 0.3, 1.0), (REST - 0.2, 0.5), (REST, 0.0)):
            lead(joints, trigger)
        graph.press(topics.STOP, True)

        graph.press(topics.DISENGAGE.format("arm"))
        until_status(Mode.HOLD)
        graph.press(topics.ENGAGE.format("arm"))
        until_status(Mode.ENGAGED)
        follower.ideal.temperature_c[1] = 67
        until_status(Mode.FAULT, "servo 2 (shoulder_lift) is hot")
        leader.move(REST + 0.3, 0.0)
        graph.until(lambda: dataset.metadata().takes, "the take")
        assert launch.stop() == 0
        assert follower.pose()[0] == pytest.approx(REST, abs=0.05)
        assert all(servo["torque_enable"] for servo in follower.servos.values())
    assert "still holding its pose" in launch.output
    assert validate(dataset).issues == []
