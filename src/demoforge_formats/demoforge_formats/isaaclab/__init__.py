"""Isaac Lab's HDF5 files."""
