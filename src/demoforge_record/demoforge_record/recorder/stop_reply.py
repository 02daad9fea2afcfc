"""What becomes of a take that is stopped, and what the operator is told."""

from demoforge_record.recorder.watch.take_watch import TakeWatch

MIN_TAKE_S = 0.5
"""No demonstration is shorter than this."""
MIN_UNDRIVEN_TAKE_S = 2.0
UNDRIVEN = "no arm was driven"


def why_accidental(watch: TakeWatch, duration_s: float, min_undriven_s: float) -> str:
    """Say why a take looks like a key that was pressed twice. Empty if it does not."""
    if watch.driven is False and duration_s < min_undriven_s:
        return f"it lasted {duration_s:.1f} s, and {UNDRIVEN}"
    return f"it lasted only {duration_s:.1f} s" if duration_s < MIN_TAKE_S else ""


def describe_stop(take: str, keep: bool, watch: TakeWatch) -> str:
    if not keep:
        return f"rejected {take}"
    if watch.troubles:
        return f"damaged {take}: {'; '.join(watch.troubles)}. It is saved, but invalid, so redo it"
    return f"kept {take}, but {UNDRIVEN}" if watch.driven is False else f"kept {take}"
