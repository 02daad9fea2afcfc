"""The keys of `sim_meta` that the reference rig's tools read."""

import json
import subprocess
from pathlib import Path

import h5py

import demoforge


def test_a_take_states_each_key_that_is_true_of_it(tmp_path):
    demoforge.collect("carrot_in_pot", takes=1, video_size="64x48", out=tmp_path / "d")
    with h5py.File(next(tmp_path.glob("d/takes/*/vectors.h5"))) as file:
        meta, config = json.loads(file.attrs["sim_meta"]), file["sim_scene"].attrs["config"]
    assert meta["config"] == meta["scene_config"] == json.loads(config)
    assert meta["objects"]["carrot"]["mass"] == 0.08
    assert (meta["chosen_food"], meta["container"]) == ("carrot", "pot")
    assert meta["scene_meta"]["layout_seed"] == meta["layout_seed"]
    assert meta["capture_fps"] == 30
    assert meta["achieved_fps_take"] == meta["capture"]["achieved_fps"] == {"cam1": 30, "cam2": 30}
    head = ["git", "-C", Path(__file__).parent, "rev-parse", "HEAD"]
    assert (
        meta.get("git_commit", "")
        == subprocess.run(head, capture_output=True, text=True).stdout.strip()
    )
