"""What a real arm's take, its report and its exports say of units, frames and the gripper."""

import json
from dataclasses import replace

import h5py
import numpy as np
import pytest

from damage import Damage
from demoforge_core.streams.series import VectorStream
from made_takes import made_arm, made_dataset, made_take

UR = {"effort_unit": "A", "wrench_frame": "pendant_tcp", "gripper_feedback": "commanded"}


def take(number, sensors=None, **said):
    arm = made_arm(phase=number)
    joints = replace(arm.joints, effort=arm.joints.position + 2)
    wrench = VectorStream(joints.t, np.tile(joints.position, 2))
    made = made_take(number, {"arm": replace(arm, joints=joints, wrench=wrench)}, **said)
    arms = {"arm": made.meta.arms["arm"].model_copy(update=sensors)}
    return replace(made, meta=made.meta.model_copy(update={"arms": arms}))


def as_released(dataset):
    """Remove the keys that the first release did not write."""
    for number, name in enumerate(dataset.take_names()):
        Damage(dataset, number).forget_checksums()
        with h5py.File(dataset.take_folder(name) / "vectors.h5", "r+") as file:
            meta = json.loads(file.attrs["sim_meta"])
            for key in UR:
                del meta["arms"]["arm"][key]
            file.attrs["sim_meta"] = json.dumps(meta)
    return dataset


def dictionary(cli, dataset):
    assert cli("dataset", "report", dataset.path).exit_code == 0
    text = (dataset.path / "DATA_DICTIONARY.md").read_text()
    rows = ([cell.strip(" `") for cell in line.split("|")[1:4]] for line in text.splitlines())
    return text, {row[0].replace("\\", ""): tuple(row[1:]) for row in rows if row}


def export(cli, dataset, extra):
    (config := dataset.path.parent / "export.yaml").write_text(f"extra: [{extra}]")
    out = dataset.path.parent / "export"
    result = cli(
        "dataset", "convert", dataset.path, "--to", "lerobot", "--out", out, "--config", config
    )
    return result, out / "meta/demoforge.json"


def test_a_urs_currents_and_wrench_are_named_in_the_dictionary_and_the_export(cli, tmp_path):
    dataset = made_dataset(tmp_path / "data", [take(1, UR)])
    text, columns = dictionary(cli, dataset)
    assert columns["eff1"] == ("A", "Motor current of joint 1")
    assert "reports no position" in columns["grip_pos"][1]
    assert "pendant" in text
    assert "flange" not in text
    said = json.loads(export(cli, dataset, "effort, wrench")[1].read_text())
    assert (said["effort_units"], said["wrench_frames"]) == ({"arm": "A"}, {"arm": "pendant_tcp"})


@pytest.mark.parametrize(
    ("simulated", "unit", "frame"), [(False, "unknown", "not known"), (True, "N m", "the flange")]
)
def test_a_released_take_has_newton_metres_only_if_simulated(cli, tmp_path, simulated, unit, frame):
    made = take(1, simulated=simulated)
    dataset = as_released(made_dataset(tmp_path / "data", [made]))
    effort = dataset.read("take_01").arms["arm"].joints.effort
    assert (effort == made.arms["arm"].joints.effort).all()
    text, columns = dictionary(cli, dataset)
    assert columns["eff1"][0] == unit
    assert frame in next(line for line in text.splitlines() if "Force and torque" in line)


@pytest.mark.parametrize(
    ("extra", "refusal"),
    [("effort", "effort: unknown, against A"), ("wrench", "frame: unknown, against pendant_tcp")],
)
def test_an_export_does_not_mix_units_or_frames(cli, tmp_path, extra, refusal):
    dataset = made_dataset(tmp_path / "data", [take(1, UR), take(2)])
    assert refusal in export(cli, dataset, extra)[0].stderr
    assert export(cli, dataset, "joints")[0].exit_code == 0
    assert dictionary(cli, dataset)[1]["eff1"][0] == "A or unknown"
