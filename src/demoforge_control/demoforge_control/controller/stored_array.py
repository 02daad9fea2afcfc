"""An array in a controller's state, which pydantic can write as JSON and read back exactly."""

from typing import Annotated

import numpy as np
from pydantic import PlainSerializer, PlainValidator

from demoforge_core.geometry.poses import Array

StoredArray = Annotated[
    Array,
    PlainValidator(lambda values: np.array(values, dtype=float)),
    PlainSerializer(lambda array: array.tolist()),
]
