"""What a profile adds to a take: the tracked input, model attributes and extra topics."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from demoforge_core.config.base import unused_name, unused_names
from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.samples import NS, SAME_CLOCK_NS
from demoforge_core.streams.series import Channel
from demoforge_core.streams.tracked_input import AXES, BUTTONS
from demoforge_data.take.contents import Take
from demoforge_data.take.vectors.layout import POSE, TIME
from demoforge_record.bags import fields
from demoforge_record.bags.bag import Bag
from demoforge_record.bags.decoding import decode as decode_record
from demoforge_record.bags.storage.base import BagRecord
from demoforge_ros import topics
from demoforge_ros.messages import decode

Row = Mapping[str, float]


def with_channels(
    take: Take, bag: Bag, namespace: str, extras: Iterable[str], during: range
) -> Take:
    """Add a channel to the take for each input topic and each of the `extras`.

    A message that has no numbers, or bad ones, stays in the bag alone.
    """
    own = {namespace + t.name: t.name for t in topics.RECORDED_WITH_A_PROFILE}
    rows: dict[str, list[tuple[int, Row]]] = defaultdict(list)
    heard = set()
    for record in bag.records({*own, *extras}, during):
        heard.add(name := record.topic.name)
        with suppress(DemoforgeError):
            message = decode_record(record)
            label, row = _own(own[name], message) if name in own else (name, _numbers(message))
            rows[label].append((_time_ns(message, record), row))
    channels = dict(take.channels)
    for label, stamped in rows.items():
        if channel := _cut(stamped, take):
            channels[unused_name(label, channels)] = channel
    for name in extras:
        take = take if name in heard else take.with_problem(f"no message on {name}")
    return replace(take, channels=channels)


def _own(name: str, message: Any) -> tuple[str, Row]:
    if name.endswith("/pose"):
        pose = decode.tracked_pose(message)
        return f"{name.removesuffix('pose')}{pose.frame}", dict(zip(POSE, pose.flat, strict=True))
    if name.endswith("/joy"):
        controls = decode.controls(message)
        return name, {key: getattr(controls, key) for key in (*AXES, *BUTTONS)}
    return name, _numbers(message)


def _numbers(message: Any) -> Row:
    row, names = fields.numbers(message, ""), fields.joint_names(message)
    return dict(zip(names, row.values(), strict=True)) if len(names) == len(row) else row


def _time_ns(message: Any, record: BagRecord) -> int:
    stamp_ns = fields.header_stamp_ns(message) or 0
    return stamp_ns if abs(stamp_ns - record.received_ns) < SAME_CLOCK_NS else record.received_ns


def _cut(stamped: list[tuple[int, Row]], take: Take) -> Channel | None:
    """Make a channel of the rows within the take. The last row before it becomes that at zero."""
    # Drivers fill what they do not measure with NaN.
    keys = [key for key, value in stamped[-1][1].items() if np.isfinite(value)]
    values = np.array([[row.get(key, np.nan) for key in keys] for _, row in stamped], float)
    t = np.array([stamp_ns for stamp_ns, _ in stamped]) / NS - take.meta.started_at.timestamp()
    order = np.argsort(t, kind="stable")
    order = order[np.isfinite(values[order]).all(axis=1) & (t[order] <= take.meta.duration_s)]
    order = order[max(np.count_nonzero(t[order] <= 0) - 1, 0) :]
    return Channel(t[order].clip(0), values[order], unused_names(keys, [TIME])) if keys else None
