"""RLDS, zarr, pickles and MCAP that is not ROS's are refused by name."""

import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from mcap.writer import Writer

import demoforge
from demoforge_core.errors import DemoforgeError


class Trap:
    """Leaves a file behind if it is ever unpickled."""

    def __reduce__(self):
        return Path.touch, (Path("loaded").absolute(),)


def put(name, content=b"{}"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content)


def write_mcap(name, encodings, finished=True):
    Path(name).parent.mkdir(exist_ok=True)
    with Path(name).open("wb") as file:
        writer = Writer(file, use_chunking=finished)
        writer.start()
        for encoding in encodings:
            writer.add_message(writer.register_channel(f"/{encoding}", encoding, 0), 1, b"{}", 1)
        if finished:
            writer.finish()


@pytest.fixture(autouse=True)
def _inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    put("bridge/0.1.0/bridge-train.tfrecord-00000-of-01024")
    put("bridge/model.ckpt")
    put("pusht.zarr/.zgroup")
    put("store/zarr.json")
    with zipfile.ZipFile("cups.zip", "w") as archive:
        archive.writestr("cups/.zgroup", "{}")
    put("gello/0101_120000/2026-01-01T12:00:00.pkl", pickle.dumps(Trap()))
    put("demos.dat", pickle.dumps([Trap()]))
    np.save("episode.npy", np.array([Trap()]))
    np.savez("episode.npz", steps=np.array([Trap()]))
    write_mcap("log/run.mcap", ["json"])
    write_mcap("cut.mcap", ["json"], finished=False)
    write_mcap("foxglove.mcap", ["protobuf"])
    yield
    assert not Path("loaded").exists()


@pytest.mark.parametrize(
    ("name", "paths"),
    [
        ("an RLDS dataset", ["bridge", "bridge/0.1.0"]),
        ("a zarr store", ["pusht.zarr", "store", "cups.zip"]),
        ("a pickle", ["gello", "demos.dat", "episode.npy", "episode.npz"]),
        ("JSON-encoded MCAP", ["log", "log/run.mcap", "cut.mcap"]),
        ("Protobuf-encoded MCAP", ["foxglove.mcap"]),
    ],
)
def test_import_names_the_format_and_writes_nothing(name, paths):
    for path in paths:
        with pytest.raises(DemoforgeError, match=name):
            demoforge.import_dataset(path, out="out")
    assert not Path("out").exists()


@pytest.mark.parametrize(
    "words",
    [
        "dataset inspect",
        "dataset validate",
        "dataset stats",
        "dataset report",
        "dataset convert --to lerobot",
        "dataset mark --all --reject",
        "dataset merge --out out bridge",
        "dataset upload hf://lab/set",
    ],
)
def test_so_does_each_command_that_expects_a_dataset(cli, words):
    for path, name in (("bridge", "RLDS"), ("demos.dat", "a pickle"), ("log", "JSON-encoded")):
        result = cli(*words.replace("bridge", path).split(), path)
        assert (result.exit_code, name in result.stderr) == (1, True), result.stderr


def test_a_bag_with_some_json_and_plain_arrays_are_not_mistaken_for_those(cli):
    write_mcap("mixed.mcap", ["json", "cdr"])
    assert "/cdr" in cli("dataset", "inspect", "mixed.mcap").stdout
    np.save("plain.npy", np.zeros(3))
    assert "in no format" in cli("dataset", "import", "plain.npy").stderr
