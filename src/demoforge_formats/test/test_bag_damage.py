"""What can still be read from bags that are old, cut off or damaged."""

import gc
import shutil
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import pytest
import yaml
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st
from mcap.reader import make_reader
from mcap.writer import CompressionType, Writer

from bag_reader import BagError, read_bag
from demoforge_formats.rosbag2.reader import open_bag
from demoforge_record.bags.bag import Bag
from demoforge_record.bags.decoding import decode
from demoforge_record.bags.listing import is_bag
from demoforge_record.bags.storage.mcap_file import check_end

UPSTREAM = Path(__file__).resolve().parents[4] / "shared/data/rosbag2"
UPSTREAM_COUNTS = {
    f"{storage}/{name}": count
    for storage in ("mcap", "sqlite3")
    for name, count in {"talker": 20, "wbag": 6074, "cdr_test": 7}.items()
} | {"sqlite3/empty_bag": 0}
STRING = "std_msgs/msg/String"
TEXTS = [f"{number} " * 200 for number in range(60)]


def cdr(text):
    return b"\0\1\0\0" + (len(text) + 1).to_bytes(4, "little") + text.encode() + b"\0"


def write_mcap(path, texts=TEXTS, start_ns=0, **options):
    with path.open("wb") as file:
        writer = Writer(file, **{"chunk_size": 4000} | options)
        writer.start()
        schema = writer.register_schema(STRING, "ros2msg", b"string data")
        channel = writer.register_channel("/text", "cdr", schema)
        for time_ns, text in enumerate(texts, start_ns):
            writer.add_message(channel, time_ns, cdr(text), time_ns)
        writer.finish()
    return path


def open_humble_database(path, journal="MEMORY", kind=STRING):
    """It has no message definitions."""
    database = sqlite3.connect(path, isolation_level=None)
    database.executescript(
        f"PRAGMA journal_mode={journal}; PRAGMA synchronous=OFF;"
        "CREATE TABLE topics(id INTEGER PRIMARY KEY, name TEXT, type TEXT,"
        " serialization_format TEXT, offered_qos_profiles TEXT);"
        "CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id INTEGER, timestamp INTEGER, data);"
        f"INSERT INTO topics VALUES (1, '/text', '{kind}', 'cdr', '');"
    )
    rows = [(time_ns, cdr(text)) for time_ns, text in enumerate(TEXTS)]
    database.executemany("INSERT INTO messages VALUES (NULL, 1, ?, ?)", rows)
    return database


def write_sqlite(path, **options):
    open_humble_database(path, **options).close()
    return path


def packed(path):
    (twin := Path(f"{path}.zstd")).write_bytes(zstandard.compress(path.read_bytes()))
    path.unlink()
    return twin


def texts(bag, *during):
    return [decode(record).data for record in bag.records(["/text"], *during)]


KINDS = {
    "zstd chunks": lambda folder: write_mcap(folder / "b.mcap"),
    "lz4 chunks": lambda folder: write_mcap(folder / "b.mcap", compression=CompressionType.LZ4),
    "plain chunks": lambda folder: write_mcap(folder / "b.mcap", compression=CompressionType.NONE),
    "no chunks": lambda folder: write_mcap(folder / "b.mcap", use_chunking=False),
    "packed mcap": lambda folder: packed(write_mcap(folder / "b.mcap")),
    "sqlite": lambda folder: write_sqlite(folder / "b.db3"),
    "packed sqlite": lambda folder: packed(write_sqlite(folder / "b.db3")),
}


@pytest.fixture(scope="module", params=KINDS)
def whole(request, tmp_path_factory):
    path = KINDS[request.param](tmp_path_factory.mktemp("bag"))
    assert texts(Bag(path)) == TEXTS
    return path, path.read_bytes()


@pytest.mark.skipif(not UPSTREAM.is_dir(), reason="../shared/data/rosbag2 is absent")
@pytest.mark.parametrize(("name", "count"), UPSTREAM_COUNTS.items())
def test_rosbag2s_own_bags_read_with_the_right_count(name, count):
    source = open_bag(UPSTREAM / name)
    assert (source.details()["message_count"], source.issues()) == (count, [])
    assert sum(1 for _ in read_bag(UPSTREAM / name)) == count


@settings(max_examples=40)
@given(data=st.data())
def test_a_file_cut_anywhere_gives_a_true_beginning_and_says_so(whole, data):
    path, content = whole
    path.write_bytes(content[: data.draw(st.integers(0, len(content) - 1))])
    try:
        bag = Bag(path.parent)
    except BagError:
        return
    read = texts(bag)
    assert read == TEXTS[: len(read)]
    assert bag.counts.total() == len(read)
    assert bag.damage


@settings(max_examples=40)
@given(data=st.data(), flip=st.integers(1, 255))
def test_a_changed_byte_gives_no_other_error_than_a_bags(whole, data, flip):
    path, content = whole
    changed = bytearray(content)
    changed[data.draw(st.integers(0, len(content) - 1))] ^= flip
    path.write_bytes(changed)
    with suppress(BagError):
        bag = Bag(path.parent)
        assert len(list(bag.records(bag.types))) == bag.counts.total()
        open_bag(path.parent).details()


@pytest.mark.parametrize("kind", ["zstd chunks", "plain chunks", "no chunks", "sqlite"])
def test_most_of_a_file_gives_most_of_its_messages(tmp_path, kind):
    path = KINDS[kind](tmp_path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    assert len(texts(Bag(tmp_path))) >= 25


def test_reading_goes_on_after_a_damaged_chunk_and_knows_when_it_was(tmp_path):
    path = write_mcap(tmp_path / "b.mcap")
    with path.open("r+b") as file:
        chunk = make_reader(file).get_summary().chunk_indexes[3]
        file.seek(chunk.chunk_start_offset + chunk.chunk_length - 8)
        file.write(bytes(4))
    bag, first, last = Bag(tmp_path), chunk.message_start_time, chunk.message_end_time
    assert texts(bag) == TEXTS[:first] + TEXTS[last + 1 :]
    assert bag.problems(range(first, last))
    assert not bag.problems(range(first - 1))
    assert not bag.problems(range(last + 1, 60))


def test_the_topics_outlive_the_chunk_that_introduced_them(tmp_path):
    path = write_mcap(tmp_path / "b.mcap", compression=CompressionType.NONE)
    path.write_bytes(path.read_bytes().replace(b"0 0 0", b"0 1 0", 1))
    assert texts(Bag(tmp_path))[-50:] == TEXTS[-50:]


def test_a_cut_file_has_no_end(tmp_path):
    check_end(path := write_mcap(tmp_path / "b.mcap"))
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(BagError, match="ends early"):
        check_end(path)


def test_a_split_bag_is_read_past_a_missing_file_and_a_wrong_count(tmp_path):
    names = [f"b_{number}.mcap" for number in range(3)]
    for number in (0, 2):
        write_mcap(tmp_path / names[number], TEXTS[20 * number :][:20], start_ns=20 * number)
    information = {"relative_file_paths": names, "message_count": 60}
    (tmp_path / "metadata.yaml").write_text(yaml.dump({"rosbag2_bagfile_information": information}))
    assert texts(Bag(tmp_path), range(15, 45)) == TEXTS[15:20] + TEXTS[40:45]
    missing, count = open_bag(tmp_path).issues()
    assert "b_1.mcap" in missing
    assert "declares 60 messages, and 40" in count


def test_a_killed_recorders_log_is_read_and_nothing_is_left_behind(tmp_path, monkeypatch):
    for name in ("live", "temporary"):
        (tmp_path / name).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    with closing(open_humble_database(tmp_path / "live" / "b.db3", journal="WAL")):
        killed = shutil.copytree(tmp_path / "live", tmp_path / "what? #1 100%")
    before = {path: path.read_bytes() for path in killed.iterdir()}
    assert texts(Bag(killed)) == TEXTS
    gc.collect()
    assert {path: path.read_bytes() for path in killed.iterdir()} == before
    assert not list((tmp_path / "temporary").iterdir())


def test_a_file_and_its_compressed_twin_count_once(tmp_path):
    packed(write_sqlite(tmp_path / "b_0.db3"))
    write_sqlite(tmp_path / "b_0.db3")
    (tmp_path / "._b_0.db3").write_bytes(b"macOS")
    assert (texts(bag := Bag(tmp_path)), bag.damage) == (TEXTS, [])


def test_a_type_that_nothing_defines_is_still_counted(tmp_path):
    source = open_bag(write_sqlite(tmp_path / "b.db3", kind="their_msgs/msg/Own"))
    assert source.details()["message_count"] == 60
    assert "no usable .msg definition of their_msgs/msg/Own" in source.warnings()[-1]


@pytest.mark.parametrize("name", ["b.mcap", "b.db3", "b.db3.zstd"])
def test_a_file_that_only_has_a_bags_name_is_refused(tmp_path, name):
    assert not is_bag(tmp_path)
    (tmp_path / name).write_text("version https://git-lfs.github.com/spec/v1\n" * 9)
    assert is_bag(tmp_path)
    with pytest.raises(BagError, match=name):
        open_bag(tmp_path)
