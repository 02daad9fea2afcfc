"""Arguments that only a Python program can give."""

from datetime import date

import pytest

import demoforge
from demoforge import DemoforgeError, Selection


@pytest.mark.parametrize(
    "filters",
    [{"takes": "12"}, {"operators": "alice"}, {"since": "last week"}, {"verdict": "kept"}],
)
def test_a_filter_of_the_wrong_type_is_refused(filters):
    with pytest.raises(DemoforgeError, match=f"Selection's {next(iter(filters))}"):
        Selection(**filters)


def test_a_filter_may_be_a_list_a_number_or_an_iso_date():
    given = Selection([1, "3-4"], ["alice"], since="2026-01-31")
    assert given == Selection(("1", "3-4"), ("alice",), since=date(2026, 1, 31))


def test_a_dataset_is_not_mistaken_for_a_damaged_take(stacks):
    with pytest.raises(DemoforgeError, match=r"is a dataset\. Name a take in"):
        demoforge.check_replay(stacks.path)


def test_a_large_wrong_argument_is_not_quoted_whole():
    with pytest.raises(DemoforgeError, match=r"^task .{,40}: Input should be"):
        demoforge.collect(demoforge.load_task("stack"), 1)
