"""Leaves one finding for each cause, of all that the checks found in a take."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from demoforge_data.checks.causes import Cause
from demoforge_data.checks.findings import Issue
from demoforge_data.take.contents import VECTORS, VIDEO
from demoforge_data.take.vectors.layout import FRAMES

_SHIFTS = ("stamped_late", "stamped_early")
_TIMING = ("gaps", "wrong_rate", "video_rate", "mixed_clocks", *_SHIFTS)
_MEANING = ("sim_state", "kinematics", "tracking", "jumps", "joint_limits", "velocities", "gripper")
_PICTURES = ("video_motion", "swapped_cameras", "same_video", "flipped_video")

_IN_ITS_STREAM = {
    "problems": (),
    "non_finite": (*_TIMING, "time_backwards", "quaternions"),
    "time_backwards": _TIMING,
    "unequal_columns": ("declared_counts", "gaps", "video_frames"),
    **dict.fromkeys(_SHIFTS, ("gaps", "kinematics", "tracking")),
    "gaps": ("wrong_rate", "video_rate", "video_frames", "jumps", *_PICTURES),
    "wrong_rate": ("declared_counts",),
    "declared_counts": ("video_frames",),
    **dict.fromkeys(_MEANING, ()),
    "duplicates": (),
    **dict.fromkeys(("video_frames", "black_video"), _PICTURES),
    "same_video": ("video_motion", "swapped_cameras", "flipped_video", "frozen_video"),
    "swapped_cameras": ("video_motion", "flipped_video", "frozen_video"),
    "video_motion": ("flipped_video", "frozen_video"),
    "frozen_video": ("flipped_video",),
}
"""By check, the checks that its fault also trips. A cause stands before its consequences."""
_IN_THE_TAKE = {
    # A rig that has stalled or run slow leaves its streams out of step.
    "problems": _SHIFTS,
    **dict.fromkeys((*_MEANING, *_SHIFTS), ("video_motion", "unlike_peers", "idle_start")),
    "sim_state": ("video_motion", "unlike_peers", "idle_start", "stale_layout"),
    "duplicates": ("same_video",),
}
_RANKS = {check: rank for rank, check in enumerate(_IN_ITS_STREAM)}
# These have one cause if they begin together. Other checks' findings must also read alike.
_BY_TIME = (
    *("gaps", "non_finite", "time_backwards", "declared_counts", "unequal_columns", "quaternions"),
    *("black_video", "frozen_video", "video_frames", "mixed_clocks", *_MEANING),
)
_AT_ANY_TIME = (Cause.DEGREES, Cause.MILLIMETRES, Cause.WXYZ, Cause.INVERTED, Cause.GRIPPER_RANGE)
_TOGETHER_S = 0.5
# A gap in this many streams is a stall of the whole recording.
_STALL = 3
_MAX_NAMED = 6


def consolidate(found: Sequence[Issue]) -> list[Issue]:
    standing: list[Issue] = []
    for issue in sorted(found, key=lambda issue: _RANKS.get(issue.check, len(_RANKS))):
        if not any(_follows(issue, cause) for cause in standing):
            standing.append(issue)
    causes = _joined(issue for issue in found if issue in standing)
    if stall := next((i for i in causes if i.check == "gaps" and len(i.streams) >= _STALL), None):
        tripped = ("declared_counts", *_IN_ITS_STREAM["gaps"])
        causes = [issue for issue in causes if issue.check not in tripped]
        causes = _with_stall(causes, stall)
    return [_naming_its_streams(issue) for issue in _with_changes_noted(causes)]


def _follows(issue: Issue, cause: Issue) -> bool:
    if cause.warning:
        return False
    if issue.check in _IN_THE_TAKE.get(cause.check, ()):
        return True
    is_in_its_stream = _group(issue.stream) in map(_group, cause.streams)
    return is_in_its_stream and issue.check in _IN_ITS_STREAM.get(cause.check, ())


def _group(stream: str) -> str:
    """Name the group of a video or of a column of times or quaternions. Others stay as they are."""
    if stream.endswith(VIDEO.format("")):
        return stream.removesuffix(VIDEO.format("")) + FRAMES
    group, _, last = stream.rpartition("/")
    return group if last in ("t_rel_s", "stamp_s") or last.endswith("qw") else stream


def _joined(found: Iterable[Issue]) -> list[Issue]:
    joined: list[Issue] = []
    for issue in found:
        place = next((n for n, each in enumerate(joined) if _have_one_cause(each, issue)), None)
        if place is None:
            joined.append(issue)
        else:
            _, *also = dict.fromkeys((*joined[place].streams, *issue.streams))
            joined[place] = replace(joined[place], also=tuple(also))
    return joined


def _have_one_cause(first: Issue, second: Issue) -> bool:
    if (first.cause, first.warning) != (second.cause, second.warning):
        return False
    if first.cause in _AT_ANY_TIME:
        return True
    if first.check != second.check and not {first.check, second.check} <= {*_MEANING}:
        return False
    if first.check in _BY_TIME and first.time_s is not None and second.time_s is not None:
        return abs(first.time_s - second.time_s) <= _TOGETHER_S
    if first.check == "video_motion" or first.stream == second.stream:
        return first.check in (*_PICTURES, "wrong_rate") or first.message == second.message
    return first.message == second.message and first.check != "stray_files"


def _with_stall(causes: list[Issue], stall: Issue) -> list[Issue]:
    """Name a stall as such, and put what the recorder noted of it in the same finding."""
    noted = [issue for issue in causes if issue.check == "problems" and not issue.warning]
    words = [*(issue.message for issue in noted), f"{stall.message}: it looks like a stall"]
    named = replace(stall, message="; ".join(words), cause=Cause.STALL)
    named = replace(named, check="problems") if noted else named
    return [named if issue is stall else issue for issue in causes if issue not in noted]


def _with_changes_noted(causes: list[Issue]) -> list[Issue]:
    """Put a failed checksum in the finding that says what is now wrong with its file, if any."""
    for changed in [issue for issue in causes if issue.check == "checksums"]:
        for place, issue in enumerate(causes):
            files = [name for name in issue.streams if name.endswith((".mp4", ".h5"))] or [VECTORS]
            is_of_data = issue.stream and issue.check not in ("checksums", "assets", "stray_files")
            if is_of_data and not issue.warning and set(changed.streams) <= set(files):
                note = f"{changed.stream} no longer matches its checksum"
                causes[place] = replace(issue, message=f"{issue.message.rstrip('.')}; {note}")
                causes.remove(changed)
                break
    return causes


def _naming_its_streams(issue: Issue) -> Issue:
    if not issue.also:
        return issue
    named, more = ", ".join(issue.also[:_MAX_NAMED]), len(issue.also) - _MAX_NAMED
    named += f" and {more} more" if more > 0 else ""
    return replace(issue, message=f"{issue.message} (also {named})")
