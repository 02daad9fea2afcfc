"""From a trigger to a gripper command."""

from demoforge_control.config import GuardConfig

_OPENS_BELOW = 0.3
_CLOSES_ABOVE = 0.7


def follow_trigger(command: float, trigger: float, config: GuardConfig) -> float:
    trigger = min(max(trigger, 0.0), 1.0)
    if config.gripper_mode == "latched":
        closed = trigger >= _CLOSES_ABOVE or (command > 0.5 and trigger > _OPENS_BELOW)
        return float(closed)
    # Without the ends, the deadband would stop the fingers just short of open or closed.
    moved = abs(trigger - command) >= config.gripper_deadband or trigger in (0.0, 1.0)
    return trigger if moved else command
