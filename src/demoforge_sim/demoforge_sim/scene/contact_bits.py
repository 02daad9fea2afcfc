"""Makes a model collide with everything else, whichever contype and conaffinity bits it uses."""

import itertools
from typing import Any

import numpy as np

from demoforge_sim.scene.meshes import is_solid


def collide_with_all(spec: Any) -> None:
    """Give an object's solid geoms the default bits. Its bodies that never met still do not."""
    solids = [(body, list(filter(is_solid, body.geoms))) for body in spec.bodies]
    bits = [
        (number, body, *np.bitwise_or.reduce([(g.contype, g.conaffinity) for g in geoms]))
        for number, (body, geoms) in enumerate(solids)
        if number and geoms
    ]
    excluded = {frozenset((each.bodyname1, each.bodyname2)) for each in spec.excludes}
    for (m, a, a_type, a_affinity), (n, b, b_type, b_affinity) in itertools.combinations(bits, 2):
        if not (a_type & b_affinity or b_type & a_affinity):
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
