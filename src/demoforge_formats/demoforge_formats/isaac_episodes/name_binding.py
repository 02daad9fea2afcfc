"""Which recorded prim moves which body or camera of a scene."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Self

from demoforge_formats.isaac_episodes.prims import path_parts, shared_parts


@dataclass(frozen=True)
class NameBinding:
    bound: dict[str, int]
    """By recorded path, the number of what it moves."""
    missing: list[str]
    """Recorded paths that move nothing."""
    ambiguous: list[str]
    """Those of the missing whose name the scene has, but not for them alone."""

    @classmethod
    def of(cls, recorded: Collection[str], scene: Mapping[int, str], weak: Collection[str]) -> Self:
        """Bind two paths if their last names agree, and no other shares as many with either.

        Among equals, a path that is `weak` gives way.
        """
        by_leaf = defaultdict(list)
        for number, parts in zip(scene, map(path_parts, scene.values()), strict=True):
            by_leaf[parts[-1]].append((number, parts[::-1]))
        offers: dict[str, dict[int, float]] = defaultdict(dict)
        claims: dict[int, dict[str, float]] = defaultdict(dict)
        for path in recorded:
            backwards = path_parts(path)[::-1]
            for number, other in by_leaf.get(backwards[0], ()):
                shared = shared_parts(backwards, other)
                score = shared - 0.5 if path in weak else shared
                offers[path][number] = claims[number][path] = score
        bound = {
            path: number
            for path, scores in offers.items()
            for number, score in scores.items()
            if _is_sole_best(score, scores.values())
            and _is_sole_best(score, claims[number].values())
        }
        missing = [path for path in recorded if path not in bound]
        return cls(bound, missing, [path for path in missing if path in offers])


def _is_sole_best(score: float, scores: Collection[float]) -> bool:
    return len([rival for rival in scores if rival >= score]) == 1
