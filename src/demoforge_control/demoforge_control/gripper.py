"""From a trigger to a gripper command."""

from demoforge_control.config import GuardConfig

_OPENS_BELOW = 0.3
_CLOSES_ABOVE = 0.7
_NOISE_MARGIN = 1.5
_MET = 0.05


def follow_trigger(
    command: float, trigger: float, config: GuardConfig, noise: float = 0.0
) -> float:
    """`noise` is how far apart the trigger's readings are at rest."""
    trigger = min(max(trigger, 0.0), 1.0)
    if config.gripper_mode == "latched":
        closed = trigger >= _CLOSES_ABOVE or (command > 0.5 and trigger > _OPENS_BELOW)
        return float(closed)
    # Without the ends, the deadband would stop the fingers just short of open or closed.
    deadband = max(config.gripper_deadband, _NOISE_MARGIN * noise)
    moved = abs(trigger - command) >= deadband or trigger in (0.0, 1.0)
    return trigger if moved else command


def has_met(command: float, trigger: float, side: float) -> bool:
    """Whether a trigger that began on that side of the command, +1 or -1, has come to it."""
    return side * (trigger - command) <= _MET
