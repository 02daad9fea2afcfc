"""Reads a model's lights into a table."""

from typing import Any

import mujoco
import numpy as np

from demoforge_sim.rendering.raster.kernels.tables import LIGHT, Table

_TYPE = mujoco.mjtLightType
_AMBIENT_WITHOUT_LIGHTS = 0.3


def read_lights(model: Any) -> Table:
    """Make a row of `LIGHT` for the headlight and one for each light, with all but their poses."""
    table = np.zeros(model.nlight + 1, LIGHT)
    head, lights, headlight = table[:1], table[1:], model.vis.headlight
    is_on = model.light_active & (model.light_type != int(_TYPE.mjLIGHT_IMAGE))
    for part in ("ambient", "diffuse", "specular"):
        lights[part] = np.where(is_on[:, None], getattr(model, f"light_{part}"), 0)
        head[part] = getattr(headlight, part) if headlight.active else 0
    if not (headlight.active or is_on.any()):
        head["ambient"] = _AMBIENT_WITHOUT_LIGHTS
    table["is_glossy"] = table["specular"].any(axis=1)
    is_spot = model.light_type == int(_TYPE.mjLIGHT_SPOT)
    head["is_directional"] = True
    lights["is_directional"] = model.light_type == int(_TYPE.mjLIGHT_DIRECTIONAL)
    lights["attenuation"] = model.light_attenuation
    lights["min_cosine"] = np.where(is_spot, np.cos(np.radians(model.light_cutoff)), -1)
    lights["exponent"] = np.where(is_spot, model.light_exponent, 0)
    return table
