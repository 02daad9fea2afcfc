"""A take's subtasks as one text for each row, which is how LeRobot has them, and back."""

import re
from collections.abc import Mapping, Sequence

from demoforge_core.geometry.poses import Array
from demoforge_data.take.annotations import Spans
from demoforge_data.take.meta import Span
from demoforge_formats.lerobot.source_features import runs


def subtask_texts(by_arm: Mapping[str, Sequence[str]], arm_count: int, length: int) -> list[str]:
    """Give each row's subtask. Where arms differ, it is like "left: reach; right: hold"."""

    def joined(row: tuple[str, ...]) -> str:
        if len(set(row)) == 1 and len(row) >= arm_count:
            return row[0]
        return "; ".join(f"{arm}: {text}" for arm, text in zip(by_arm, row, strict=True) if text)

    return list(map(joined, zip(*by_arm.values(), strict=True))) or [""] * length


def subtask_spans(t: Array, texts: Sequence[str], arms: Sequence[str]) -> Spans:
    """Undo `subtask_texts`. A row with no text is in no subtask."""
    if not any(texts):
        return {}
    arms = arms or ["arm"]
    divided = {text: _by_arm(text, arms) for text in set(texts)}
    spans = {arm: _spans(t, [divided[text].get(arm, "") for text in texts]) for arm in arms}
    return {arm: each for arm, each in spans.items() if each}


def _by_arm(text: str, arms: Sequence[str]) -> dict[str, str]:
    before, *parts = re.split(rf"(?:^|; )({'|'.join(map(re.escape, arms))}): ", text)
    if before or len(arms) == 1:
        return dict.fromkeys(arms, text)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def _spans(t: Array, texts: Sequence[str]) -> tuple[Span, ...]:
    spans = []
    for rows, text in runs(texts):
        is_followed = rows.stop < len(texts) and texts[rows.stop]
        if text:
            end_s = t[rows.stop if is_followed else rows.stop - 1]
            spans.append(Span(description=text, start_s=t[rows.start], end_s=end_s))
    return tuple(spans)
