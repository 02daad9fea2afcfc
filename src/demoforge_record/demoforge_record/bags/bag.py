"""A bag of any kind, read once to learn what is really in it and where. It reads past damage."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from demoforge_record.bags.decoding import is_compressed
from demoforge_record.bags.files import BagFile, ScratchFolder
from demoforge_record.bags.listing import PACKED, list_bag
from demoforge_record.bags.storage.base import EVERYWHERE, BagError, BagRecord, Loss

ALWAYS = EVERYWHERE
_BLOCK_BYTES = 2**20


@dataclass
class Damage:
    file: Path
    loss: Loss
    during: range
    """Receive times, from the last message before it to the first one after."""

    def __str__(self) -> str:
        return f"{self.file}: damaged or cut off ({self.loss.cause})."


@dataclass(slots=True)
class _Block:
    """Neighbouring messages, which are read or skipped together."""

    file: BagFile
    first_place: int
    last_place: int
    first_ns: int
    last_ns: int
    count: int = 0
    size: int = 0
    topics: set[str] = field(default_factory=set)

    def add(self, record: BagRecord) -> None:
        self.last_place = record.place
        self.first_ns = min(self.first_ns, record.received_ns)
        self.last_ns = max(self.last_ns, record.received_ns)
        self.count += 1
        self.size += len(record.data)
        self.topics.add(record.topic.name)


class Bag:
    """An index of a bag's messages, topics and damage."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.listing = list_bag(path)
        self.types: dict[str, str] = {}
        """By topic."""
        self.counts: Counter[str] = Counter()
        self.damage: list[Damage] = []
        self.compression = "file" if self.listing.files[0].name.endswith(PACKED) else ""
        """rosbag2's mode. MCAP's own compression of chunks is not one."""
        self.serializations: set[str] = set()
        self._blocks: list[_Block] = []
        self._spans: dict[BagFile, tuple[int, int]] = {}
        """Each file's first and last receive time. A time of zero is from before any clock."""
        scratch = ScratchFolder()
        files = [BagFile(each, scratch) for each in self.listing.files]
        self._index(files)
        if (ordered := self._in_time_order(files)) != files:
            self._index(ordered)
        if self.damage and not self.types:
            raise BagError(str(self.damage[0]))
        self.first_ns = min((first_ns for first_ns, _ in self._spans.values()), default=0)
        self.last_ns = max((block.last_ns for block in self._blocks), default=0)

    def records(self, topics: Collection[str], during: range = ALWAYS) -> Iterator[BagRecord]:
        """Yield records in the order written. Finish one such iterator before using the next."""
        for block in self._blocks:
            overlaps = block.first_ns < during.stop and block.last_ns >= during.start
            if not overlaps or block.topics.isdisjoint(topics):
                continue
            count = 0
            for item in block.file.records(range(block.first_place, block.last_place + 1)):
                if isinstance(item, BagRecord):
                    count += 1
                    if item.topic.name in topics and during.start <= item.received_ns < during.stop:
                        yield item
            if count != block.count:
                raise BagError(f"{block.file.path}: damaged, or changed while it was read.")

    def problems(self, during: range = ALWAYS) -> list[str]:
        """Describe the damage in that time for a take to keep, with no machine's paths."""
        return [
            f"{damage.file.name} is damaged or cut off ({damage.loss.cause})"
            for damage in self.damage
            if damage.during.start < during.stop and damage.during.stop > during.start
        ]

    def _index(self, files: list[BagFile]) -> None:
        self.counts, self.damage, self._blocks = Counter(), [], []
        for file in files:
            self._scan(file)
            for topic in file.storage.topics.values():
                self.types[topic.name] = topic.type
                self.serializations.add(topic.serialization)

    def _in_time_order(self, files: list[BagFile]) -> list[BagFile]:
        """Sort the files by time. If they overlap, a clock was reset, and their names say more."""
        timed = sorted(self._spans, key=self._spans.__getitem__)
        if any(self._spans[a][1] > self._spans[b][0] for a, b in pairwise(timed)):
            return files
        following = iter(timed)
        return [next(following) if file in self._spans else file for file in files]

    def _scan(self, file: BagFile) -> None:
        block = None
        for item in file.records():
            latest = self.damage[-1] if self.damage else None
            losing = latest if latest and latest.during.stop == ALWAYS.stop else None
            if isinstance(item, Loss):
                if not (losing and losing.file == file.path):
                    since_ns = self._blocks[-1].last_ns if self._blocks else ALWAYS.start
                    self.damage.append(Damage(file.path, item, range(since_ns, ALWAYS.stop)))
                continue
            if losing:
                for damage in self.damage:
                    if damage.during.stop == ALWAYS.stop:
                        damage.during = range(damage.during.start, item.received_ns)
            if block is None or (block.size >= _BLOCK_BYTES and item.place != block.last_place):
                block = _Block(file, item.place, item.place, item.received_ns, item.received_ns)
                self._blocks.append(block)
            block.add(item)
            self.counts[item.topic.name] += 1
            if now_ns := item.received_ns:
                first_ns, last_ns = self._spans.get(file, (now_ns, now_ns))
                self._spans[file] = min(first_ns, now_ns), max(last_ns, now_ns)
            if is_compressed(item.data):
                self.compression = "message"
