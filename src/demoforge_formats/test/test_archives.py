"""An archive gives plain files inside its folder, or a refusal."""

import io
import shutil
import stat
import tarfile
import zipfile
from types import SimpleNamespace

import pytest
import zstandard

from demoforge_core.errors import DemoforgeError
from demoforge_formats.hub.archives import is_archive, unpack

FILES = {"set/a.txt": b"a" * 512, "set/deep/b.txt": bytes(range(256)) * 40}


def tar_of(files=FILES, compression="", **other):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode=f"w:{compression}") as tar:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(content), 0o4777
            tar.addfile(entry, io.BytesIO(content))
        if other:
            entry = tarfile.TarInfo("set/other")
            entry.type, entry.linkname = other["kind"], other.get("target", "")
            tar.addfile(entry)
    return buffer.getvalue()


def zip_of(files=FILES, link=None):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as zipped:
        for name, content in files.items():
            zipped.writestr(name, content)
        if link:
            entry = zipfile.ZipInfo("set/other")
            entry.external_attr = stat.S_IFLNK << 16
            zipped.writestr(entry, link)
    return buffer.getvalue()


ARCHIVES = {name or "tar": tar_of(compression=name) for name in ("", "gz", "bz2", "xz")}
ARCHIVES |= {"zst": zstandard.compress(tar_of()), "zip": zip_of()}
each_kind = pytest.mark.parametrize("kind", ARCHIVES)


@pytest.fixture
def unpacked(tmp_path):
    def run(content):
        (tmp_path / "archive").write_bytes(content)
        (folder := tmp_path / "out").mkdir()
        try:
            unpack(tmp_path / "archive", folder)
        finally:
            assert sorted(path.name for path in tmp_path.iterdir()) == ["archive", "out"]
            assert not any(path.is_symlink() for path in folder.rglob("*"))
        files = [path for path in folder.rglob("*") if path.is_file()]
        assert not any(path.stat().st_mode & 0o7111 for path in files)
        return {str(path.relative_to(folder)): path.read_bytes() for path in files}

    return run


@each_kind
def test_each_kind_gives_its_files_without_their_modes(unpacked, kind):
    assert unpacked(ARCHIVES[kind]) == FILES


@each_kind
def test_one_that_lacks_its_end_is_refused(unpacked, kind):
    # For a plain tar, this is exactly between its two files.
    content = ARCHIVES[kind][: 1024 if kind == "tar" else -6]
    with pytest.raises(DemoforgeError, match="cut off"):
        unpacked(content)


@pytest.mark.parametrize("pack", [tar_of, zip_of])
@pytest.mark.parametrize("name", ["../beside", "set/../../beside", "{}/beside"])
def test_a_name_that_leads_outside_is_refused(unpacked, tmp_path, pack, name):
    with pytest.raises(DemoforgeError, match="leads outside"):
        unpacked(pack({name.format(tmp_path): b"x"}))


def linking(target):
    return {
        "symbolic": tar_of(kind=tarfile.SYMTYPE, target=target),
        "hard": tar_of(kind=tarfile.LNKTYPE, target=f"set/{target}"),
        "zip": zip_of(link=target),
    }


@pytest.mark.parametrize("kind", linking("a"))
def test_a_link_to_one_of_its_files_becomes_that_file(unpacked, kind):
    assert unpacked(linking("a.txt")[kind]) == FILES | {"set/other": FILES["set/a.txt"]}


@pytest.mark.parametrize("kind", linking("a"))
def test_a_link_to_anything_else_is_refused(unpacked, kind):
    with pytest.raises(DemoforgeError, match="no file in it"):
        unpacked(linking("../../archive")[kind])


def test_a_pipe_is_refused(unpacked):
    with pytest.raises(DemoforgeError, match="a device or a pipe"):
        unpacked(tar_of(kind=tarfile.FIFOTYPE))


@pytest.mark.parametrize("kind", ["gz", "zip"])
def test_it_does_not_fill_the_disk(unpacked, monkeypatch, kind):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**8))
    with pytest.raises(DemoforgeError, match="no room"):
        unpacked(ARCHIVES[kind])


@pytest.mark.parametrize(
    ("name", "expected"), [("set.ZIP", True), ("download", True), ("arrays.npz", False)]
)
def test_a_file_that_is_only_built_like_one_is_no_archive(tmp_path, name, expected):
    (tmp_path / name).write_bytes(ARCHIVES["zip"])
    assert is_archive(tmp_path / name) == expected
