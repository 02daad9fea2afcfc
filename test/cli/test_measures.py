"""The measures of takes whose motion is known, and choosing and ranking takes by them."""

import json
from dataclasses import replace

import numpy as np
import pytest

from demoforge_core.errors import DemoforgeError
from demoforge_core.robot.description import load_robot
from demoforge_core.streams.series import JointStream, VectorStream
from demoforge_data.checks import validate
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.dataset.selection import Selection, choose_takes
from demoforge_data.measures.definitions import MEASURES
from demoforge_data.measures.limits import MeasureLimit, parse_limits
from demoforge_data.measures.take import measure_take
from demoforge_data.take.contents import ArmStreams
from demoforge_data.take.meta import ArmMeta
from made_takes import made_dataset, made_take
from reaching_takes import failed_episode, reaching_take, tool_arm

A, UP, B, C = (0.4, 0, 0), (0.4, 0, 0.15), (0.4, 0.3, 0), (0.47, 0.3, 0)
MIDWAY, FALLEN = (0.4, 0.15, 0.15), (0.42, 0.16, 0)
# Each is a second: where the tool gets to, the gripper's command, and where its fingers stop.
OPEN, HELD, EMPTY = (0, 0), (1, 0.5), (1, 0.98)
CARRY = [(A, OPEN), (A, HELD), (UP, HELD), (B, HELD), (B, OPEN)]
STORIES = {
    "one grasp": (0, CARRY),
    "a second thing beside the first": (0, [*CARRY, (C, OPEN), (C, HELD), (UP, HELD)]),
    "a second thing from the same place": (0, [*CARRY, *CARRY]),
    "a miss": (1, [(A, OPEN), (A, EMPTY), *CARRY]),
    "two misses": (2, [(A, OPEN), (A, EMPTY), (A, OPEN), (A, EMPTY), *CARRY]),
    "a miss noticed late": (1, [(A, OPEN), (A, EMPTY), (UP, EMPTY), (UP, OPEN), *CARRY]),
    "put down and picked up": (1, [*CARRY, (B, HELD), (UP, HELD)]),
    "a slip on the way": (
        1,
        [
            *CARRY[:3],
            (MIDWAY, HELD),
            (MIDWAY, EMPTY),
            (MIDWAY, OPEN),
            (FALLEN, OPEN),
            (FALLEN, HELD),
        ],
    ),
}


def measured(arm, objects=None, unknown=(), **said):
    take = made_take(1, {"arm": arm}, objects, **said).with_arm("arm", arm, unknown=unknown)
    return measure_take(take, take).measures


def acted(story, noise=0.0):
    """With noise, it is a real arm at 30 Hz whose gripper opens only part of the way."""
    rng, keys = np.random.default_rng(0), np.array([[*place, *grip] for place, grip in story])
    t = np.arange(0, len(story), 1 / (30 if noise else 125))
    rows = np.column_stack([np.interp(t, np.arange(len(keys)), column) for column in keys.T])
    if noise:
        rows[:, 3:] = 0.55 + 0.43 * rows[:, 3:]
        rows += rng.normal(0, noise, rows.shape) * (1, 1, 1, 20, 10)
    return tool_arm(t, rows[:, :3], rows[:, 3], rows[:, 4])


@pytest.mark.parametrize("noise", [0, 0.0005])
@pytest.mark.parametrize("story", STORIES)
def test_regrasps_are_counted_from_the_take_alone(story, noise):
    count, steps = STORIES[story]
    assert measured(acted(steps, noise)).regrasps == count


@pytest.mark.parametrize(("name", "count"), [("cabinet/drawer", 0), ("cube", 1)])
def test_a_drawer_may_be_gripped_twice_but_a_loose_object_is_regrasped(name, count):
    arm = acted([(A, OPEN), (A, HELD), (B, HELD), (B, OPEN), (B, HELD), (A, HELD)])
    assert measured(arm, {name: arm.tcp}).regrasps == count


@pytest.mark.parametrize(("rate_hz", "noise_m"), [(30, 0), (125, 0), (500, 0), (125, 0.0003)])
def test_jerk_and_idle_share_do_not_depend_on_the_rate_or_the_noise(rate_hz, noise_m):
    t = np.arange(20 * rate_hz + 1) / rate_hz
    noise = np.random.default_rng(0).normal(0, noise_m, (len(t), 3))

    def circling(turned):
        return tool_arm(t, 0.2 * np.column_stack([np.cos(turned), np.sin(turned), 0 * t]) + noise)

    assert measured(circling(2 * t)).jerk == pytest.approx(0.2 * 2**3, rel=0.03)
    assert measured(circling(np.minimum(t, 15))).idle_share == pytest.approx(0.25, abs=0.015)


def test_a_real_force_sensor_is_tared_and_a_constant_is_no_sensor():
    arm = acted(CARRY)
    forces = np.tile([12.0, 0, -30, 0, 0, 0], (len(arm.tcp), 1))
    assert measured(replace(arm, wrench=VectorStream(arm.tcp.t, forces))).peak_force is None
    forces[300, :2] += (3, 4)
    assert measured(replace(arm, wrench=VectorStream(arm.tcp.t, forces))).peak_force == 5


def test_what_a_take_lacks_or_has_in_unknown_units_or_damaged_is_not_known():
    def known(measures):
        return {name for name in MEASURES if measures[name] is not None}

    arm = acted(STORIES["a miss"][1])
    assert known(measured(arm)) == {"duration", "idle_share", "jerk", "regrasps"}
    assert known(measured(arm, unknown=("tcp",))) == {"duration"}
    assert "regrasps" not in known(measured(arm, unknown=("gripper", "gripper_command")))
    arm.tcp.values[7, 0] = np.nan
    assert known(measured(arm)) == {"duration"}


def test_the_joints_of_a_built_in_robot_stand_for_its_tool():
    t = np.arange(500) / 50
    joints = np.tile([0, -1.5, 1.5, -1.5, -1.5, 0], (len(t), 1))
    joints[:, 0] = t
    take = made_take(1, {"arm": ArmStreams(joints=JointStream(t, joints))}, robot="ur7e")
    take = take.with_meta(arms={"arm": ArmMeta.of(load_robot("ur7e").arms["arm"])})
    # At 1 rad/s, the jerk is the circle's radius.
    assert measure_take(take, take).measures.jerk == pytest.approx(0.55, abs=0.03)


@pytest.mark.parametrize(
    ("text", "limits"),
    [
        ("regrasps==0", [("regrasps", "==", 0)]),
        ("'Re-grasps = 0'", [("regrasps", "==", 0)]),
        ("idle share ≤ 20 %", [("idle_share", "<=", 0.2)]),
        ("peak_force<50N AND jerk > 1e-1 m/s³", [("peak_force", "<", 50), ("jerk", ">", 0.1)]),
    ],
)
def test_conditions_are_read_as_people_type_them(text, limits):
    assert parse_limits(text) == [MeasureLimit(*limit) for limit in limits]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("regrasps", "in quotes"),
        ("1 < duration < 5", "Join several with 'and'"),
        ("force > 5", "no measure 'force'. Measures: duration, idle_share"),
        ("jerk => 5", "no comparison '=>'"),
        ("duration < 2 min", "'2 min' is not a number of s"),
        ("jerk < 0,5", "such as 2 or 0.5"),
        ("jerk < nan", "not a number"),
        ("idle_share < 20", "from 0 to 1"),
    ],
)
def test_a_bad_condition_is_refused_with_the_fix(text, said):
    with pytest.raises(DemoforgeError, match=said):
        Selection(where=text)


@pytest.fixture
def reaches(tmp_path):
    takes = [reaching_take(1), reaching_take(2, misses=True), reaching_take(3, seconds=4)]
    takes += [reaching_take(4, aside_m=0.1), reaching_take(5)]
    return made_dataset(tmp_path / "reaches", takes)


def test_commands_choose_by_measures_and_name_what_they_cannot_judge(cli, reaches):
    reaches.take_file("take_05", "vectors.h5").write_bytes(b"")
    chosen = choose_takes(reaches, Selection(where=["regrasps == 0", "duration < 3.5"]))
    assert (chosen.takes, chosen.filtered) == (["take_01", "take_04"], 3)
    assert "regrasps is not known: take_05" in chosen.warnings[0]
    refusal = cli("dataset", "mark", reaches.path, "--where", "peak_force > 5", "--reject").stderr
    assert "peak_force is known of no chosen take" in refusal
    marked = cli("dataset", "mark", reaches.path, "--where", "regrasps > 0", "--reject", "--json")
    assert [take["name"] for take in json.loads(marked.stdout)["takes"]] == ["take_02"]
    cli("dataset", "mark", reaches.path, "--take", 2, "--trim", "1:")
    assert "take_02" in Selection(where="regrasps == 0").names(reaches)


def test_peers_are_the_datasets_kept_takes_whatever_the_filter(cli, reaches):
    def distance():
        stats = json.loads(cli("dataset", "stats", reaches.path, "--take", 4, "--json").stdout)
        return stats["takes"][0]["measures"]["peer_distance"]

    assert distance() == pytest.approx(0.1, abs=0.001)
    assert Selection(where="peer_distance > 0.05").names(reaches) == ["take_04"]
    cli("dataset", "mark", reaches.path, "--take", "1-3", "--reject")
    assert distance() is None


def test_the_report_ranks_by_each_measure(cli, reaches):
    cli("dataset", "report", reaches.path)
    text = (reaches.path / "DATA_DICTIONARY.md").read_text()
    for label, highest in (("Duration", 3), ("Re-grasps", 2), ("Peer distance", 4)):
        assert text.partition(f"### {label}\n")[2].partition("| take_")[2][:2] == f"0{highest}"
    assert "It needs a force sensor" in text


def test_a_dataset_of_failures_is_not_green_and_says_why(cli, tmp_path):
    takes = [reaching_take(n, task_success_at_stop=False) for n in (1, 2)]
    cli("dataset", "report", path := made_dataset(tmp_path / "failures", takes).path)
    page = (path / "report.html").read_text()
    assert 'class="pill issue" href="#problems">every take failed' in page
    assert "pill good" not in page
    assert "callout good" not in page
    assert page.count("its file marks it as failed") == 2


def test_the_report_shows_a_policys_failures_by_kind_and_place(cli, tmp_path):
    takes = [failed_episode(1, "drop", 2.5), failed_episode(2, "stall", 1), reaching_take(3)]
    cli("dataset", "report", path := made_dataset(tmp_path / "rollouts", takes).path)
    section = (path / "report.html").read_text().partition('id="failures"')[2].split("</section")[0]
    assert section.count('class="dot issue"') == 2
    assert "Stall: where it began" in section
    assert "drop at 2.5 s, in “Lift”; unmet at the end: lifted" in section


def test_validate_warns_of_regrasps_even_where_most_takes_have_one(tmp_path):
    takes = [reaching_take(n, misses=n > 1) for n in range(1, 5)]
    found = validate(made_dataset(tmp_path / "clumsy", takes)).findings
    assert [(i.take, i.check) for i in found] == [(f"take_0{n}", "regrasps") for n in (2, 3, 4)]


@pytest.mark.slow
def test_an_imperfect_operators_misses_and_drops_are_its_regrasps(cli, tmp_path):
    options = ["--takes", 4, "--seed", 0, "--imperfect", "--no-video", "--workers", 1]
    assert cli("dataset", "collect", "stack", *options, "--out", tmp_path / "d").exit_code == 0
    dataset = DatasetReader(tmp_path / "d")
    notes = [dataset.meta(name).notes for name in dataset.take_names()]
    mishaps = [each.count("missed") + each.count("dropped") for each in notes]
    takes = json.loads(cli("dataset", "stats", dataset.path, "--json").stdout)["takes"]
    assert [take["measures"]["regrasps"] for take in takes] == mishaps
    assert sum(mishaps) >= 2
