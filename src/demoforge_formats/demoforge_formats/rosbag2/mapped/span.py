"""The stretch of a bag that becomes its take, and each stream's rows in it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.samples import NS
from demoforge_core.streams.series import VectorStream
from demoforge_formats.rosbag2.mapped.tracks import TopicSamples

# Topics begin and end a little apart in any bag.
_USUAL_TRIM_S = 2.0
MAX_DURATION_S = 24 * 3600


@dataclass(frozen=True)
class TakeInterval:
    start_ns: int
    end_ns: int
    problems: tuple[str, ...] = ()

    @property
    def duration_s(self) -> float:
        return (self.end_ns - self.start_ns) / NS

    def around(self, track: TopicSamples) -> VectorStream:
        """Cut a topic's samples, keeping the rows before the start that say what held then."""
        stamps, values, _ = track.arrays()
        t = (stamps - self.start_ns) / NS
        return VectorStream(t, values, self.start_ns / NS + t)

    def within(self, track: TopicSamples) -> VectorStream:
        rows = self.around(track)
        return rows.rows((rows.t >= 0) & (rows.t <= self.duration_s))


def common_span(tracks: Sequence[TopicSamples], tolerance_s: float) -> TakeInterval:
    """Find the interval in which all tracks run. It begins and ends on a row of the first."""
    stamps = {track: track.arrays()[0] for track in tracks}
    allowed = {track: track.feed.tolerance_s or tolerance_s for track in tracks}
    ends = {t: int(stamps[t][-1]) + round(min(allowed[t], MAX_DURATION_S) * NS) for t in tracks}
    late, early = max(tracks, key=lambda t: int(stamps[t][0])), min(tracks, key=ends.__getitem__)
    main = stamps[tracks[0]]
    rows = main[(main >= stamps[late][0]) & (main <= ends[early])]
    if len(main) < 2:
        raise DemoforgeError(f"{tracks[0].feed.topic} has one time only, and a take needs two.")
    if len(rows) < 2:
        raise DemoforgeError(
            f"{early.feed.topic} ends at {stamps[early][-1] / NS:.3f} s and {late.feed.topic} "
            f"begins at {stamps[late][0] / NS:.3f} s, so they never run together. "
            "If their clocks differ, set `time: receive`."
        )
    span = _checked(int(rows[0]), int(rows[-1]))
    problems = []
    if (cut_s := (rows[0] - main[0]) / NS) > _USUAL_TRIM_S:
        problems.append(f"the first {cut_s:.1f} s are left out: {late.feed.topic} had not begun")
    if (cut_s := (main[-1] - rows[-1]) / NS) > _USUAL_TRIM_S:
        problems.append(f"the last {cut_s:.1f} s are left out: {early.feed.topic} had ended")
    for track in tracks:
        t = (stamps[track] - span.start_ns) / NS
        silences = np.where(t[1:] > 0, np.diff(np.clip(t, None, span.duration_s)), 0)
        if count := np.count_nonzero(silences > allowed[track] + 1e-9):
            worst = int(np.argmax(silences))
            problems.append(
                f"{track.feed.topic} is silent for more than its tolerance of {allowed[track]:g} s "
                f"{count} time(s), the longest {silences[worst]:.3f} s from {t[worst]:.2f} s"
            )
    return TakeInterval(span.start_ns, span.end_ns, tuple(dict.fromkeys(problems)))


def whole_span(tracks: Sequence[TopicSamples]) -> TakeInterval:
    stamps = np.concatenate([track.arrays()[0] for track in tracks])
    return _checked(int(stamps.min()), int(stamps.max()))


def _checked(start_ns: int, end_ns: int) -> TakeInterval:
    if end_ns - start_ns > MAX_DURATION_S * NS:
        raise DemoforgeError(
            f"the stamps run from {start_ns / NS:.3f} s to {end_ns / NS:.3f} s, and a take is at "
            f"most {MAX_DURATION_S // 3600} hours. If a clock jumped, set `time: receive`."
        )
    return TakeInterval(start_ns, end_ns)
