import pytest

from demoforge_core.streams.documents import ReadinessDocument, StatusDocument
from demoforge_core.streams.refusal import Refusal, RefusalCode, refusal_text


def test_a_refusal_travels_as_its_code_and_its_explanation():
    refusal = Refusal(RefusalCode.LEADER_FAR, "turn joint 3: 20 degrees")
    assert refusal_text(refusal) == "leader_far: turn joint 3: 20 degrees"
    assert StatusDocument(mode=3, note=str(refusal)).refusal == refusal
    assert ReadinessDocument(fault=str(refusal)).refusal == refusal


@pytest.mark.parametrize("text", ["door_open: shut it", "no code", ": odd", "keepout", "keepout: "])
def test_text_with_no_known_code_is_still_a_refusal_and_keeps_its_words(text):
    refusal = Refusal.from_text(text)
    assert (refusal.code, str(refusal), bool(refusal)) == (RefusalCode.OTHER, text, True)


def test_empty_text_is_no_refusal():
    assert (Refusal.from_text(""), refusal_text(None)) == (None, "")
