import json
from dataclasses import asdict

import h5py
import numpy as np
import pytest

from demoforge_core.errors import DemoforgeError
from demoforge_data.take.vectors import read_vectors, write_vectors


@pytest.fixture
def path(tmp_path, make_capture, cut):
    write_vectors(tmp_path / "vectors.h5", cut(make_capture(arm=6)))
    return tmp_path / "vectors.h5"


@pytest.mark.parametrize("arms", [{"arm": 6}, {"left": 7, "right": 5}])
def test_any_arms_come_back_as_they_were_written(tmp_path, make_capture, cut, arms):
    take = cut(make_capture(**arms))
    write_vectors(tmp_path / "vectors.h5", take)
    read = read_vectors(tmp_path / "vectors.h5")
    np.testing.assert_equal(asdict(read)["arms"], asdict(take)["arms"])
    with h5py.File(tmp_path / "vectors.h5") as file:
        assert ("command/cmd6" if len(arms) == 1 else "left/command/cmd7") in file
        assert "sim_scene" not in file


def test_unequal_columns_are_cut_to_the_shortest(path):
    with h5py.File(path, "r+") as file:
        file["command/cmd3"] = file["command"].pop("cmd3")[:100]
    assert read_vectors(path).arms["arm"].command.position.shape == (100, 6)


def test_a_cut_off_file_is_named(path):
    path.write_bytes(path.read_bytes()[:20_000])
    with pytest.raises(DemoforgeError, match=r"vectors\.h5: damaged or cut off"):
        read_vectors(path)


def test_a_newer_format_is_refused_by_name(path):
    with h5py.File(path, "r+") as file:
        file.attrs["sim_meta"] = json.dumps({"format_version": 99})
    with pytest.raises(DemoforgeError, match="format_version 99 is newer"):
        read_vectors(path)
