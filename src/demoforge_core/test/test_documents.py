from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import ScriptDocument, TakeEvent, take_index, take_name
from demoforge_core.streams.samples import NS


@given(st.text(), st.integers(0, 2**63))
def test_an_event_keeps_any_text_and_every_nanosecond(text, stamp_ns):
    event = TakeEvent(event="start", take="take_01", stamp_ns=stamp_ns, notes=text)
    assert TakeEvent.from_json(event.model_dump_json(), "an event") == event


def test_keys_from_a_later_release_are_ignored():
    assert ScriptDocument.from_json('{"version": 1, "seed": 3, "mood": "calm"}', "script").seed == 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"version": 2, "seed": 3}', "version: should be 1; got 2"),
        ('{"version": 1}', "seed: is missing"),
        ('{"seed": ', "not valid JSON"),
        (b"\xff", "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ("[3]", "should be keys with values"),
    ],
    ids=["newer", "incomplete", "cut off", "binary", "too deep", "a list"],
)
def test_an_unreadable_document_is_refused_with_its_source(text, cause):
    with pytest.raises(DemoforgeError, match=f"^take/script.*{cause}"):
        ScriptDocument.from_json(text, "take/script")


def test_a_take_is_named_by_its_number_and_local_time():
    stamp_ns = int(datetime(2026, 3, 4, 10, 15, 12).timestamp()) * NS
    assert take_name(7, stamp_ns) == "take_07_20260304_101512"
    assert take_index(take_name(123, stamp_ns)) == 123


@pytest.mark.parametrize("name", ["", "take", "take_x_1", "take_-1", "retake_02", ".take_03_1"])
def test_any_other_name_has_no_number(name):
    assert take_index(name) == 0
