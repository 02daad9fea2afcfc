"""The writes that drive a follower's servos. None of them makes the arm jump."""

from collections.abc import Sequence

from demoforge_leader.arms.feetech import sts3215
from demoforge_leader.arms.feetech.bus import FeetechBus, ServoReading
from demoforge_leader.arms.feetech.calibration import FeetechCalibration
from demoforge_leader.arms.feetech.grip_limit import HOLDING_LIMIT, MOVING_LIMIT, GripLimit
from demoforge_leader.errors import BusError

# These two only back up the controller's and the bridge's limits: 3 rad/s, and 0.4 rad.
_TICKS_A_SECOND = 1950
_MAX_LEAD_TICKS = 260
_QUICKEST_ACCELERATION = 254
# A servo carries its load by resting short of its goal. With no such gap, the arm would sink.
_SAG_TICKS = 24

Readings = Sequence[ServoReading]


class FollowerMotors:
    """Each method takes this instant's readings, the gripper's last, and may raise a BusError.

    A servo turns its torque on when it is sent a goal, so a limp one is sent only its own place.
    """

    def __init__(self, bus: FeetechBus, calibration: FeetechCalibration) -> None:
        self._bus, self._servos = bus, calibration.servos
        self._gripper_id = bus.ids[-1]
        self._grip_goal = self._grip_torque = 0
        self._grip_limit = GripLimit()

    def stiffen(self, readings: Readings) -> None:
        """Turn the torque on where the arm stands. A limp servo's old goal could be anywhere."""
        bus = self._bus
        bus.write("acceleration", dict.fromkeys(bus.ids, _QUICKEST_ACCELERATION))
        bus.write("goal_velocity", dict.fromkeys(bus.ids, _TICKS_A_SECOND))
        self._limit_grip(MOVING_LIMIT)
        servos = zip(bus.ids, readings, strict=True)
        places = {servo: reading.ticks for servo, reading in servos if not reading.torque_on}
        bus.write("goal_position", places)
        goals = dict(zip(bus.ids, bus.read("goal_position"), strict=True))
        for servo, ticks in places.items():
            if abs(goals[servo] - ticks) > _SAG_TICKS:
                raise BusError(f"{bus.port}: {bus.name(servo)} did not take its goal.")
        self._grip_goal = goals[self._gripper_id]
        bus.set_torque(True)

    def move(self, readings: Readings, joints: Sequence[int], gripper: int | None) -> None:
        """Send goals in ticks. Without one for the gripper, it keeps its last."""
        if gripper is not None:
            self._grip_goal = gripper
        goals = [
            _clip(_near(goal, reading.ticks, _MAX_LEAD_TICKS), servo.range_min, servo.range_max)
            for goal, reading, servo in zip(joints, readings, self._servos, strict=False)
        ]
        self._bus.send_goals([*goals, self._grip_goal])

    def hold(self, readings: Readings) -> None:
        """Stop each joint where it is. The gripper keeps its grip, unless it is overloaded."""
        bus, goals = self._bus, {}
        for servo, reading, goal in zip(bus.ids, readings, bus.read("goal_position"), strict=True):
            has_tripped = sts3215.Alarm.OVERLOAD in reading.alarms
            if not reading.torque_on or (servo == self._gripper_id and not has_tripped):
                continue
            held = _near(goal, reading.ticks, _SAG_TICKS)
            # Only a new goal clears the alarm, and gives the servo its strength back.
            if held != goal or has_tripped:
                goals[servo] = held
        bus.write("goal_position", goals)
        self._grip_goal = goals.get(self._gripper_id, self._grip_goal)

    def watch_grip(self, readings: Readings, now_s: float) -> None:
        limit = self._grip_limit.update(self._grip_goal, readings[-1].ticks, now_s)
        if limit != self._grip_torque:
            self._limit_grip(limit)

    def ease_grip(self) -> None:
        """Leave the gripper with a torque that it can keep up unwatched."""
        self._limit_grip(HOLDING_LIMIT)

    def _limit_grip(self, limit: int) -> None:
        self._bus.write("torque_limit", {self._gripper_id: limit})
        self._grip_torque = limit


def _near(goal: int, ticks: int, distance: int) -> int:
    return _clip(goal, ticks - distance, ticks + distance)


def _clip(value: int, low: int, high: int) -> int:
    return min(max(value, low), high)
