import h5py
import numpy as np
import pytest
from robomimic.config import config_factory
from robomimic.utils import obs_utils
from robomimic.utils.dataset import SequenceDataset

from numbered_images import read


def load(path, low_dim, rgb=(), keys=("actions",), **options):
    specs = {"obs": {"low_dim": list(low_dim), "rgb": list(rgb)}}
    obs_utils.initialize_obs_utils_with_obs_specs(specs)
    return SequenceDataset(str(path), [*low_dim, *rgb], keys, **options)


@pytest.mark.parametrize(
    ("file", "joints", "camera"),
    [("robomimic.hdf5", "robot0_joint_pos", "top_image"), ("isaaclab.hdf5", "joint_pos", "top")],
)
def test_each_demo_begins_and_ends_on_the_right_frames(exports, expected, file, joints, camera):
    dataset, start = load(exports / file, [joints], [camera], load_next_obs=False), 0
    for wanted in expected:
        for frame in (wanted["first"], wanted["last"]):
            row = dataset[start + frame - wanted["first"]]
            assert read(row["obs"][camera][0]) == (wanted["take"], frame)
            assert -0.008 < row["obs"][joints][0, 0] - frame / 30 < 1e-6
            assert row["actions"].shape == (1, 7)
        start += wanted["last"] - wanted["first"] + 1
    assert start == len(dataset)


def test_next_obs_is_one_step_on(exports):
    dataset = load(exports / "robomimic.hdf5", ["state"], ["top_image"], seq_length=4)
    row = dataset[2]
    assert [read(image) for image in row["next_obs"]["top_image"]] == [(1, n) for n in (3, 4, 5, 6)]
    assert np.array_equal(row["next_obs"]["state"][:-1], row["obs"]["state"][1:])


@pytest.mark.parametrize("file", ["robomimic.hdf5", "isaaclab.hdf5"])
def test_the_masks_divide_the_demos(exports, file):
    train, valid = (
        load(exports / file, ["state"], filter_by_attribute=mask).demos
        for mask in ("train", "valid")
    )
    assert (len(train), len(valid), len({*train, *valid})) == (45, 5, 50)


def test_simulated_takes_have_what_the_default_config_asks_for(exports):
    config, path = config_factory("bc"), exports / "carrots.hdf5"
    observed, keys = config.observation.modalities.obs.low_dim, config.train.dataset_keys
    dataset = load(path, observed, keys=keys, hdf5_cache_mode="all", hdf5_normalize_obs=True)
    actions = np.concatenate([dataset[row]["actions"] for row in range(len(dataset))])
    np.testing.assert_allclose([actions.min(axis=0), -actions.max(axis=0)], -1, atol=1e-6)
    last = dataset[len(dataset) - 1]
    assert (last["rewards"], last["dones"], dataset[0]["rewards"]) == (1, 1, 0)
    with h5py.File(path) as file:
        assert file["data"].attrs["total"] == len(dataset)
