"""`vectors.h5`. Only this folder knows the names of its groups and columns."""

from demoforge_data.vectors.reader import read_meta, read_vectors
from demoforge_data.vectors.writer import write_vectors

__all__ = ["read_meta", "read_vectors", "write_vectors"]
