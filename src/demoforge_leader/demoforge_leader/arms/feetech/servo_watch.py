"""Notices a servo that is hot, overloaded or raising an alarm, before it lets go by itself."""

from collections.abc import Iterator, Mapping

from demoforge_leader.arms.feetech.bus import ServoReading
from demoforge_leader.arms.feetech.sts3215 import Alarm

# As it comes, a servo goes limp above 70 degrees, and weak after 2 s above 80% of its drive.
_HOT_C, _COOLED_C = 65, 60
_OVERLOAD, _OVERLOAD_S = 0.8, 1.0
# One reading may be a spike.
_GLITCH_S = 0.2


class ServoWatch:
    def __init__(self) -> None:
        self._since_s: dict[tuple[str, Alarm], float] = {}
        """When each servo's present symptoms began."""

    def problem(self, readings: Mapping[str, ServoReading], now_s: float) -> str:
        """Describe the symptoms that have lasted, with their fixes. `readings` are by name."""
        before, self._since_s, lasting = self._since_s, {}, []
        for name, reading in readings.items():
            was_hot = now_s - before.get((name, Alarm.OVERHEAT), now_s) >= _GLITCH_S
            for kind, patience_s, text in _symptoms(reading, was_hot):
                since_s = self._since_s[name, kind] = before.get((name, kind), now_s)
                if now_s - since_s >= patience_s:
                    lasting.append(f"{name} {text}")
        return " ".join(lasting)


def _symptoms(reading: ServoReading, was_hot: bool) -> Iterator[tuple[Alarm, float, str]]:
    """Yield each symptom's kind, how long it may last, and what to say of it."""
    alarms = reading.alarms
    if Alarm.OVERHEAT in alarms or reading.temperature_c >= (_COOLED_C if was_hot else _HOT_C):
        text = f"is hot. Support the arm, cut its power, and let it cool below {_COOLED_C} C."
        yield Alarm.OVERHEAT, _GLITCH_S, text
    has_tripped = Alarm.OVERLOAD in alarms or Alarm.OVERCURRENT in alarms
    if has_tripped or abs(reading.load) >= _OVERLOAD:
        text = "is overloaded. Clear what blocks it, or lighten its load."
        yield Alarm.OVERLOAD, 0.0 if has_tripped else _OVERLOAD_S, text
    if Alarm.VOLTAGE in alarms:
        text = "has too low or too high a voltage. Check that the power supply is this arm's."
        yield Alarm.VOLTAGE, _GLITCH_S, text
    if Alarm.ANGLE_SENSOR in alarms:
        text = "reports a faulty angle sensor. Switch the power off and on, or replace it."
        yield Alarm.ANGLE_SENSOR, _GLITCH_S, text
