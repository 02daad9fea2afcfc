from demoforge_core.streams.documents import TakeCheck, TakeEvent
from demoforge_studio.operate.takes import Alert, SessionTakes

STALL = "arm/command stalled for 1.2 s"


def tell(takes, event, take="one", stamp_ns=100, **fields):
    takes.on_event(TakeEvent(event=event, take=take, stamp_ns=stamp_ns, **fields))


def record(takes, take="one", stamp_ns=100, **fields):
    tell(takes, "start", take, stamp_ns)
    tell(takes, "stop", take, stamp_ns, verdict="keep", **fields)


def sounds(takes):
    return [sound["name"] for sound in takes.shown()["sounds"]]


def outcomes(takes):
    return [(take["outcome"], take["passed"]) for take in takes.shown()["ended"]]


def test_a_problem_is_told_during_the_take_which_is_then_not_called_kept():
    tell(takes := SessionTakes(0), "start")
    tell(takes, "problem", problems=(STALL,))
    tell(takes, "problem", lost={"arm/command": 3})
    causes = STALL, "lost 3 message(s) of arm/command"
    assert takes.alerts() == [Alert("problem", "Problem in one", causes)]
    tell(takes, "stop", verdict="keep", damaged=True)
    assert sounds(takes) == ["start", "problem", "problem", "damaged"]
    assert outcomes(takes) == [("damaged", None)]
    tell(takes, "reject")
    assert takes.alerts() == []


def test_a_failed_check_stands_until_a_later_take_passes():
    record(takes := SessionTakes(0))
    tell(takes, "start", "two")
    takes.on_check(TakeCheck(take="one", stamp_ns=100, issues=(STALL,)))
    tell(takes, "stop", "two", verdict="keep")
    assert takes.alerts() == [Alert("problem", "one failed its check", (STALL,))]
    takes.on_check(TakeCheck(take="two", stamp_ns=100))
    assert takes.alerts() == []
    assert outcomes(takes) == [("kept", True), ("damaged", False)]
    assert sounds(takes) == ["keep", "start", "damaged", "keep"]


def test_history_is_shown_in_any_order_and_not_sounded():
    takes = SessionTakes(since_ns=200)
    takes.on_check(TakeCheck(take="one", stamp_ns=150, issues=(STALL,)))
    record(takes)
    assert (outcomes(takes), sounds(takes)) == ([("damaged", False)], [])
