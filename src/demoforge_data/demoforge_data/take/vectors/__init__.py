"""`vectors.h5`. Only this folder, and the checks, know the names of its groups and columns."""

from demoforge_data.take.vectors.reader import read_meta, read_stored, read_vectors
from demoforge_data.take.vectors.stored import StoredTake
from demoforge_data.take.vectors.writer import write_vectors

__all__ = ["StoredTake", "read_meta", "read_stored", "read_vectors", "write_vectors"]
