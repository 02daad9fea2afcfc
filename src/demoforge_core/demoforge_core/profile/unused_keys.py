"""Finds the keys of a profile that have been changed, and that its other keys make idle."""

from collections.abc import Iterator

from demoforge_core.config.base import Config
from demoforge_core.profile.description import Profile

_QP = ("mink", "pink")
_SOLVERS_BY_KEY = {
    "method": ("position-based", "velocity-based"),
    "gain": ("velocity-based",),
    "pink_qp_solver": _QP,
    "pink_task_gain": _QP,
    "pink_posture_cost": _QP,
    "pink_lm_damping": _QP,
}


def unused_keys(profile: Profile) -> Iterator[str]:
    """Describe each key that is not at its default, and has no effect."""
    for side, ik in profile.ik.by_side().items():
        for key, solvers in _SOLVERS_BY_KEY.items():
            if ik.enabled and ik.settings.solver not in solvers and is_changed(ik.settings, key):
                yield f"ik.{side}: {key} has no effect, as it is for the solver {solvers[0]}."
    for side, gello in profile.gello.by_side().items():
        if gello.settings.mode == "joint" and is_changed(gello.settings, "pos_scale"):
            yield f"gello.{side}: pos_scale has no effect in the mode joint."
    session = profile.session
    is_smoothed = session.anchor_rotation_mode == "follow_prim_smoothed"
    if not is_smoothed and is_changed(session, "anchor_smoothing"):
        yield "session: anchor_smoothing has no effect, as it is for follow_prim_smoothed."


def is_changed(section: Config, key: str) -> bool:
    return bool(getattr(section, key) != type(section).model_fields[key].default)
