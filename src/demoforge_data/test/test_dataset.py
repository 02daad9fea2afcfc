from concurrent.futures import ThreadPoolExecutor

import pytest

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.catalog import create_new_folder, find_dataset, new_path
from demoforge_data.dataset.destination import DatasetOutput
from demoforge_data.dataset.own_files import DatasetKind, remove_own_files
from demoforge_data.dataset.owner import DatasetOwner
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.take.writer import save_take
from demoforge_data.video.h264 import Size


@pytest.fixture
def take(make_capture, cut):
    return cut(make_capture(arm=6))


def own(path, task="wave"):
    return DatasetOwner(path, task, "teleop")


def test_a_take_whose_writing_fails_leaves_nothing(tmp_path, take):
    def full_disk(_, folder):
        (folder / "cam1.mp4").write_bytes(b"half")
        raise OSError(28, "No space left on device")

    with pytest.raises(DemoforgeError, match="No space left"), own(tmp_path) as owner:
        save_take(owner.dataset, take, full_disk)
    assert not list((tmp_path / "takes").iterdir())
    assert DatasetReader(tmp_path).metadata().status == "failed"


def test_a_take_is_never_overwritten(tmp_path, take):
    save_take(DatasetReader(tmp_path), take)
    with pytest.raises(DemoforgeError, match="never overwritten"):
        save_take(DatasetReader(tmp_path), take)


def test_a_verdict_changes_without_touching_the_take(tmp_path, take):
    with own(tmp_path) as owner:
        file = save_take(owner.dataset, take) / "vectors.h5"
        recorded = file.read_bytes()
        owner.note("take_01_x")
        owner.judge("take_01_x", "reject")
        assert owner.dataset.metadata().takes[0].verdict == "reject"
    assert DatasetReader(tmp_path).read("take_01_x").meta.verdict == "reject"
    assert file.read_bytes() == recorded


def test_the_next_owner_lists_what_is_on_the_disk_and_clears_what_was_unfinished(tmp_path, take):
    own(tmp_path).close("interrupted")
    save_take(DatasetReader(tmp_path), take)
    (tmp_path / "takes" / ".take_02_x.77.partial").mkdir()
    with own(tmp_path) as owner:
        assert [summary.name for summary in owner.dataset.metadata().takes] == ["take_01_x"]
        assert owner.next_index() == 2
    assert len(list((tmp_path / "takes").iterdir())) == 1


def test_an_owner_refuses_another_tasks_dataset_and_a_folder_of_other_things(tmp_path):
    own(tmp_path / "data").close("complete")
    with pytest.raises(DemoforgeError, match="holds wave, not stack"):
        own(tmp_path / "data", "stack")
    with pytest.raises(DemoforgeError, match="neither empty nor a dataset"):
        own(tmp_path)


@pytest.mark.parametrize("name", ["../up", "/etc", "", ".hidden"])
def test_a_takes_name_cannot_lead_elsewhere(tmp_path, name):
    with pytest.raises(DemoforgeError, match="cannot name a take"):
        DatasetReader(tmp_path).annotation_file(name)


def test_a_dataset_is_found_by_name_prefix_or_age(tmp_path):
    for name in ("wave", "wave-2", "zoom"):
        own(tmp_path / name).close("complete")
    found = [find_dataset(query, tmp_path).path.name for query in ("wave", "wave-", "z", "latest")]
    assert found == ["wave", "wave-2", "zoom", "zoom"]
    with pytest.raises(DemoforgeError, match="It could be: wave-2, wave"):
        find_dataset("wa", tmp_path)


def test_a_default_path_is_never_one_that_exists(tmp_path):
    new_path("wave", tmp_path).mkdir()
    assert not new_path("wave", tmp_path).exists()


def test_rigs_that_start_together_get_a_default_folder_each(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        folders = set(pool.map(lambda _: create_new_folder("wave", tmp_path / "new"), range(24)))
    assert len(folders) == 24
    assert folders == set((tmp_path / "new").iterdir())


@pytest.mark.parametrize("left", [[], ["notes.txt"], [".partial"]])
def test_removing_an_empty_recording_leaves_what_its_user_put_there(tmp_path, left):
    with own(dataset := tmp_path / "data") as owner:
        owner.dataset.assets.add([b"a mesh"])
    (dataset / "bags").mkdir()
    for name in left:
        (dataset / name).write_text("mine")
    remove_own_files(dataset)
    assert [path.name for path in dataset.glob("*")] == left
    assert dataset.exists() == bool(left)


def test_what_recover_set_aside_and_a_cameras_overlay_are_our_own(tmp_path):
    own(tmp_path).close("complete")
    for name in ("bags/damaged/take_01_x.take/vectors.h5", "overlays/20270102-093000-cam1.png"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    assert DatasetKind().own_entries(tmp_path) == ["bags", "metadata.json", "overlays"]


@pytest.mark.parametrize("file", ["meta/info.json", "metadata.yaml", "episode_0.hdf5"])
def test_a_folder_of_another_tools_files_is_sent_to_import(tmp_path, file):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).touch()
    with pytest.raises(DemoforgeError, match="Make one of it: demoforge dataset import"):
        find_dataset(str(tmp_path))


def test_an_output_that_no_path_can_name_is_refused(tmp_path):
    with pytest.raises(DemoforgeError, match="cannot be written"):
        DatasetOutput(tmp_path / "a\0b")


@pytest.mark.parametrize("text", ["1280", "641x360", "0x0", "99999x8", "wide"])
def test_a_bad_video_size_is_refused(text):
    with pytest.raises(DemoforgeError, match="not a video size"):
        Size.parse(text)
