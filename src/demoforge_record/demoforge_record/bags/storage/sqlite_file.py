"""Reads a rosbag2 SQLite file of any schema version, and leaves nothing beside it."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from demoforge_data.files.confinement import confined
from demoforge_record.bags.storage.base import EVERYWHERE, BagRecord, Loss, StoredTopic

_MAGIC = b"SQLite format 3\0"
_PAGE_SIZE, _PAGE_COUNT = slice(16, 18), slice(28, 32)
_MESSAGES = (
    "SELECT topic_id, timestamp, data, rowid FROM messages "
    "WHERE rowid >= ? AND rowid < ? ORDER BY rowid"
)


class SqliteFile:
    def __init__(self) -> None:
        self.topics: dict[int, StoredTopic] = {}
        self._cut_off = False

    def prepare(self, path: Path, spare: Path) -> Path:
        # A recorder that was killed leaves its latest messages in a log, which SQLite folds in.
        log = confined(path.parent, f"{path.name}-wal")
        if log.is_file() and log.stat().st_size:
            shutil.copyfile(path, spare)
            shutil.copyfile(log, f"{spare}-wal")
            with closing(sqlite3.connect(spare)) as database:
                database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            return spare
        with path.open("rb") as file:
            header = file.read(_PAGE_COUNT.stop)
        page_size = int.from_bytes(header[_PAGE_SIZE])
        page_size = 2**16 if page_size == 1 else page_size
        if not (header.startswith(_MAGIC) and page_size):
            return path
        pages = path.stat().st_size // page_size
        self._cut_off = pages < int.from_bytes(header[_PAGE_COUNT])
        if not self._cut_off:
            return path
        # SQLite refuses a file that is shorter than it says, and pads half a page with zeros.
        shutil.copyfile(path, spare)
        with spare.open("r+b") as file:
            file.seek(_PAGE_COUNT.start)
            file.write(pages.to_bytes(4))
        os.truncate(spare, pages * page_size)
        return spare

    def records(self, path: Path, places: range) -> Iterator[BagRecord | Loss]:
        fault = ""
        try:
            address = f"{path.absolute().as_uri()}?immutable=1"
            with closing(sqlite3.connect(address, uri=True)) as database:
                if places == EVERYWHERE:
                    self.topics = _topics(database)
                rows = database.execute(_MESSAGES, (places.start, places.stop))
                for number, received_ns, data, place in rows:
                    topic = self.topics.get(number)
                    if topic and isinstance(received_ns, int) and isinstance(data, bytes):
                        yield BagRecord(topic, received_ns, data, place)
                    else:
                        yield Loss(f"row {place} is not a message")
        except (sqlite3.Error, UnicodeError) as error:
            # It may go on to quote a whole damaged value.
            fault = str(error).partition(" with text")[0]
        if fault or self._cut_off:
            yield Loss("it ends early" if self._cut_off else fault)


def _topics(database: sqlite3.Connection) -> dict[int, StoredTopic]:
    # Not views: one could run for ever.
    listed = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
    tables = {name for (name,) in listed}
    if not tables >= {"topics", "messages"}:
        raise sqlite3.DatabaseError("it has no topics and messages")
    definitions = {}
    if "message_definitions" in tables:
        query = (
            "SELECT topic_type, CAST(encoded_message_definition AS TEXT) "
            "FROM message_definitions WHERE encoding = 'ros2msg'"
        )
        definitions = dict(database.execute(query))
    rows = database.execute("SELECT id, name, type, serialization_format FROM topics")
    return {
        number: StoredTopic(str(name), str(kind), str(serialization), definitions.get(kind) or "")
        for number, name, kind, serialization in rows
    }
