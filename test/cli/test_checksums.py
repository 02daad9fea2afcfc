"""Any change to a take's files is found, however the take was written."""

import shutil

import h5py
import numpy as np
import pytest

from damage import Damage
from demoforge_data.checks import Thresholds, validate
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.take.vectors import read_stored
from demoforge_formats.hub.thrown_away import Included
from demoforge_formats.hub.upload_bundle import pack


def issues(dataset, **options):
    return validate(dataset, decode=False, **options).issues


def overwrite(path, offset, content):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(content)


def test_collected_and_generated_takes_have_them_and_no_new_file(collected, generated):
    for dataset in (collected, generated):
        assert "checksums" not in {each.check for each in validate(dataset).skipped}
    files = sorted(path.name for path in Damage(collected).folder.iterdir())
    assert files == ["cam1.mp4", "cam2.mp4", "vectors.h5"]


def test_h5py_reads_the_same_numbers_as_we_do(collected):
    path = Damage(collected).folder / "vectors.h5"
    with h5py.File(path) as file:
        for name, columns in read_stored(path).tables.items():
            assert all(np.array_equal(file[name][c], values) for c, values in columns.items())


@pytest.mark.parametrize("name", ["vectors.h5", "cam2.mp4"])
def test_a_zeroed_block_or_a_flipped_bit_is_found_wherever_it_is(dataset, name):
    damage, rng = Damage(dataset), np.random.default_rng(0)
    content = (path := damage.folder / name).read_bytes()
    # HDF5 never returns from a heap that has a block of zeros.
    heap = content.rfind(b"GCOL") // 512 * 512
    blocks = [
        0,
        *rng.integers(len(content) // 512, size=3) * 512,
        abs(heap) + 512,
        abs(heap) + 1024,
    ]
    changes = [(start, bytes(512)) for start in blocks if any(content[start : start + 512])]
    changes += [(n, bytes([content[n] ^ 1])) for n in (3, 60, 400, len(content) - 1)]
    for offset, changed in changes:
        overwrite(path, offset, changed)
        found = issues(dataset, names=[damage.name])
        assert any("checksum" in issue.message for issue in found), offset
        path.write_bytes(content)


def test_a_file_that_has_grown_or_been_added_is_found(dataset):
    folder = Damage(dataset).folder
    with (folder / "cam1.mp4").open("ab") as file:
        file.write(b"\0\0\0\x08free")
    (issue,) = issues(dataset)
    assert (issue.check, issue.stream) == ("checksums", "cam1.mp4")
    assert "8 bytes longer" in issue.message
    h5py.File(folder / "lidar.h5", "w").close()
    assert "lidar.h5" in {issue.stream for issue in issues(dataset)}


def test_an_edit_is_one_finding_that_names_what_is_wrong(dataset):
    with h5py.File(Damage(dataset).folder / "vectors.h5", "r+") as file:
        file["command/cmd2"][:] *= -1
    (issue,) = issues(dataset)
    assert (issue.stream, issue.cause) == ("command", "sign")
    assert "no longer matches its checksum" in issue.message


def test_an_older_take_is_said_to_have_none(cli, dataset):
    (damage := Damage(dataset)).forget_checksums()
    result = cli("dataset", "validate", dataset.path)
    assert result.exit_code == 0
    assert f"checksums, on {damage.name}: the take was written without them" in result.stdout


@pytest.mark.parametrize("way", ["merge", "upload"])
def test_a_rewritten_copy_has_right_ones_and_hides_no_change(
    cli, dataset, collected, tmp_path, way
):
    def copy(out):
        if way == "merge":
            cli("dataset", "merge", dataset.path, collected.path, "--out", out)
        else:
            (scratch := out.with_suffix(".scratch")).mkdir()
            bundle = pack(dataset, scratch, bags=False, operators=False, included=Included())
            shutil.copytree(bundle.folder, out)
        return DatasetReader(out)

    Damage(dataset, 1).forget_checksums()
    validation = validate(copy(tmp_path / "sound"), decode=False)
    assert validation.valid
    assert "checksums" not in {each.check for each in validation.skipped}
    with h5py.File(Damage(dataset).folder / "vectors.h5", "r+") as file:
        file["wrench/fz"][5] += 1
    changed = copy(tmp_path / "changed")
    assert [issue.check for issue in issues(changed)] == ["checksums"]
    assert issues(changed, thresholds=Thresholds(ignore=["checksums"])) == []
