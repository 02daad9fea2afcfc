"""Makes a model collide with everything else, whichever contype and conaffinity bits it uses."""

import itertools
from typing import Any

import numpy as np

from demoforge_sim.scene.meshes import is_solid


def collide_with_all(spec: Any) -> None:
    """Give an object's solid geoms the default bits. Its bodies that never met still do not."""
    bits = [(number, body, _bits(body)) for number, body in enumerate(spec.bodies[1:], 1)]
    excluded = {frozenset((each.bodyname1, each.bodyname2)) for each in spec.excludes}
    for (m, a, of_a), (n, b, of_b) in itertools.combinations(bits, 2):
        if of_a.any() and of_b.any() and not (of_a & of_b[::-1]).any():
            a.name, b.name = a.name or f"unnamed-{m}", b.name or f"unnamed-{n}"
            if frozenset((a.name, b.name)) not in excluded:
                spec.add_exclude(bodyname1=a.name, bodyname2=b.name)
    for geom in filter(is_solid, spec.geoms):
        geom.contype |= 1
        geom.conaffinity |= 1


def collide_with_default(spec: Any) -> None:
    """Make each solid geom of a scene meet those that have the default bits."""
    for geom in filter(is_solid, spec.geoms):
        if not (geom.contype | geom.conaffinity) & 1:
            geom.contype |= 1


def _bits(body: Any) -> Any:
    """Give the union of the contypes of a body's geoms, and that of their conaffinities."""
    return np.bitwise_or.reduce([(0, 0), *((g.contype, g.conaffinity) for g in body.geoms)])
