"""Vectors and matrices as tuples, which stay in the processor's registers."""

import math
from typing import Any, TypeAlias

import numpy as np

from demoforge_sim.rendering.raster.kernels.compiling import inlined

Vector: TypeAlias = tuple[float, float, float]
Matrix: TypeAlias = tuple[Vector, Vector, Vector]
"""Three rows."""


@inlined
def vector(values: Any) -> Vector:
    return np.float64(values[0]), np.float64(values[1]), np.float64(values[2])


@inlined
def position(vertex: Any) -> Vector:
    return np.float64(vertex.x), np.float64(vertex.y), np.float64(vertex.z)


@inlined
def matrix(values: Any) -> Matrix:
    """Read nine numbers, row by row."""
    return (
        (np.float64(values[0]), np.float64(values[1]), np.float64(values[2])),
        (np.float64(values[3]), np.float64(values[4]), np.float64(values[5])),
        (np.float64(values[6]), np.float64(values[7]), np.float64(values[8])),
    )


@inlined
def store(rows: Matrix, values: Any) -> None:
    """Write nine numbers, row by row."""
    values[0], values[1], values[2] = rows[0]
    values[3], values[4], values[5] = rows[1]
    values[6], values[7], values[8] = rows[2]


@inlined
def add(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inlined
def subtract(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inlined
def multiply(a: Vector, b: Vector) -> Vector:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@inlined
def scale(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inlined
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def unit(a: Vector) -> Vector:
    return scale(a, 1 / math.sqrt(dot(a, a) + 1e-60))


@inlined
def transform(rows: Matrix, a: Vector) -> Vector:
    return dot(rows[0], a), dot(rows[1], a), dot(rows[2], a)


@inlined
def mix(rows: Matrix, weights: Vector) -> Vector:
    """Add up the rows, each times its weight."""
    a, b, c = rows
    return (
        a[0] * weights[0] + b[0] * weights[1] + c[0] * weights[2],
        a[1] * weights[0] + b[1] * weights[1] + c[1] * weights[2],
        a[2] * weights[0] + b[2] * weights[1] + c[2] * weights[2],
    )


@inlined
def product(a: Matrix, b: Matrix) -> Matrix:
    return mix(b, a[0]), mix(b, a[1]), mix(b, a[2])


@inlined
def transposed(rows: Matrix) -> Matrix:
    a, b, c = rows
    return (a[0], b[0], c[0]), (a[1], b[1], c[1]), (a[2], b[2], c[2])


@inlined
def clamp(value: float, low: float, high: float) -> float:
    """Limit a value. NaN becomes `low`, so that a damaged state cannot index out of bounds."""
    value = value if value > low else low
    return value if value < high else high
