"""Which of a bag's topics were latched, so that a player offers them to late subscribers too."""

from contextlib import suppress

import yaml

from demoforge_record.bags.bag import Bag
from demoforge_record.bags.listing import METADATA
from demoforge_ros import topics

# As version 8 of the metadata spells it, and as version 9 does.
_TRANSIENT_LOCAL = (1, "transient_local")
_OURS = (*topics.RECORDED_ONCE, *topics.RECORDED_FOR_AN_ARM)
_KNOWN = ("/tf_static", *(f"/{t.name.removeprefix('{}/')}" for t in _OURS if t.latched))


def latched_topics(bag: Bag) -> set[str]:
    """Find a bag's latched topics: by its metadata, or failing that by their names."""
    found = {name for name in bag.types if name.endswith(_KNOWN)}
    if bag.listing.declared_count is None:
        return found
    with suppress(OSError, yaml.YAMLError, LookupError, TypeError):
        information = yaml.safe_load((bag.path / METADATA).read_bytes())
        for entry in information["rosbag2_bagfile_information"]["topics_with_message_count"]:
            topic = entry["topic_metadata"]
            offered = topic["offered_qos_profiles"]
            profiles = yaml.safe_load(offered) if isinstance(offered, str) else offered
            if profiles and all(each["durability"] in _TRANSIENT_LOCAL for each in profiles):
                found.add(topic["name"])
    return found
