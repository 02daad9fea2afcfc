"""Which calibration a launch gives each GELLO, and when a missing one becomes an error."""

import shutil

import pytest
from diagnostic_msgs.msg import DiagnosticStatus

from demoforge_core.config.installed_files import find_config
from demoforge_core.errors import ConfigError
from demoforge_core.profile import load_profile
from demoforge_leader.arms.robot_calibration import gellos_of, is_built_in
from demoforge_leader.errors import AbsentPortError, BusError
from demoforge_leader.nodes.outage import Outage

ONE = "{com_port: x, num_arm_joints: 1, joint_signs: [1], assembly_offsets: [0]}"


def chosen(profile, leader="", port=""):
    return [(each.config, each.port) for each in gellos_of(load_profile(profile), leader, port)]


def test_a_built_in_calibration_is_known_however_it_is_named(tmp_path):
    shipped = find_config("leader", "gello_ur")
    (tmp_path / "link.yaml").symlink_to(shipped)
    assert all(map(is_built_in, ("", "gello_franka", str(shipped), str(tmp_path / "link.yaml"))))
    assert not is_built_in(str(shutil.copy(shipped, tmp_path)))


def test_the_launchs_leader_and_port_replace_the_profiles(tmp_path):
    (duo := tmp_path / "duo.yaml").write_text(f"LEFT: {ONE}\nRIGHT: {ONE}")
    assert chosen("gello_pair") == [("gello_ur", "/dev/ttyUSB0"), ("gello_ur", "/dev/ttyUSB1")]
    assert chosen("gello_ur", "a,b.yaml") == [("a,b.yaml", "")]
    assert chosen("gello_pair", "a.yaml,b.yaml", "p,q") == [("a.yaml", "p"), ("b.yaml", "q")]
    assert chosen("gello_pair", str(duo)) == [(str(duo), "")] * 2


@pytest.mark.parametrize(
    ("profile", "leader", "message"),
    [
        ("ik", "mine.yaml", "the profile enables no GELLO"),
        ("gello_pair", "gello_ur", "one calibration each for left and right"),
        ("gello_pair", "a.yaml,", "one calibration each"),
    ],
)
def test_a_leader_that_does_not_fit_the_profile_is_refused(profile, leader, message):
    with pytest.raises(ConfigError, match=message):
        chosen(profile, leader)


@pytest.mark.parametrize(
    ("error", "has_worked", "patience_s"),
    [(AbsentPortError, False, 15), (AbsentPortError, True, 5), (BusError, False, 1)],
)
def test_a_fault_is_a_warning_until_it_has_lasted(error, has_worked, patience_s):
    now_s = 100
    outage = Outage("the leader", lambda: now_s)
    if has_worked:
        outage.end()
    outage.note(error("why"))
    now_s += patience_s - 0.1
    outage.note(error("why"))
    assert outage.health().level == DiagnosticStatus.WARN
    now_s += 0.2
    assert (outage.health().level, outage.health().message) == (DiagnosticStatus.ERROR, "why")
    outage.end()
    assert outage.health() is None
