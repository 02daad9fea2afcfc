import pytest

from demoforge_record.bags.folders import BagFolders


def begin(folders, take):
    folders.prepare(take).mkdir()
    (folders.prepare(take) / "bag_0.mcap").write_text(take)


def tree(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_dir())


def test_a_new_dataset_has_no_bags_and_looking_creates_nothing(tmp_path):
    folders = BagFolders(tmp_path / "new")
    folders.check_writable()
    assert folders.finished() == folders.open() == folders.discarded() == []
    assert folders.last_index() == 0
    assert list(tmp_path.iterdir()) == []


def test_a_bag_is_in_one_place_and_leaves_no_empty_folder(tmp_path):
    folders = BagFolders(tmp_path)
    begin(folders, "take_01")
    assert (folders.open(), folders.finished()) == ([tmp_path / "bags/open/take_01"], [])
    folders.discard("take_01")
    assert tree(tmp_path) == ["bags", "bags/discarded", "bags/discarded/take_01"]
    assert folders.finished() == []
    folders.restore("take_01")
    assert tree(tmp_path) == ["bags", "bags/take_01"]


def test_bags_are_in_the_order_of_their_numbers(tmp_path):
    folders = BagFolders(tmp_path)
    for take in ("take_100_a", "take_09_c", "take_99_b"):
        begin(folders, take)
        folders.finish(take)
    assert [bag.name for bag in folders.finished()] == ["take_09_c", "take_99_b", "take_100_a"]


@pytest.mark.parametrize("place", ["takes", "bags", "bags/open", "bags/discarded"])
def test_a_number_is_used_wherever_its_take_is(tmp_path, place):
    (tmp_path / place / "take_07_20261225_101512").mkdir(parents=True)
    assert BagFolders(tmp_path).last_index() == 7


def test_a_finished_bag_is_never_replaced(tmp_path):
    folders = BagFolders(tmp_path)
    begin(folders, "take_01")
    folders.finish("take_01")
    begin(folders, "take_01")
    with pytest.raises(OSError, match="take_01"):
        folders.finish("take_01")
