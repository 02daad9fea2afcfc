"""Makes a complete bag of one that was cut off, so that any ROS tool opens it."""

from functools import cache
from pathlib import Path

from demoforge_data.files.durable import remove, staged
from demoforge_record.bags.bag import Bag
from demoforge_record.bags.definitions import Definition
from demoforge_record.bags.storage.base import StoredTopic
from demoforge_record.bags.writers.base import BagTopic
from demoforge_record.bags.writers.mcap_writer import McapWriter


def is_only_cut_off(bag: Bag) -> bool:
    """Whether it merely ends early, so that a copy of its messages holds all that it does."""
    return all(damage.loss.is_cut_off for damage in bag.damage)


def write_mended(bag: Bag, destination: Path) -> None:
    """Copy every message that can be read, in order. `bag` is left as it is."""

    @cache
    def described(topic: StoredTopic) -> BagTopic:
        definition = Definition(topic.definition, topic.type_hash)
        return BagTopic(topic.name, topic.type, topic.latched, definition=definition)

    with staged(destination) as partial:
        partial.mkdir()
        # A bag's files are named after its folder.
        writer = McapWriter(folder := partial / destination.name)
        try:
            writer.write(
                (described(r.topic), r.received_ns, r.data) for r in bag.records(bag.types)
            )
            writer.close()
        finally:
            writer.abandon()
        for file in folder.iterdir():
            file.rename(partial / file.name)
        remove(folder)
