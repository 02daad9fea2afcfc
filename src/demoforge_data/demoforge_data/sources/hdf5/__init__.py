"""robomimic's HDF5 files, and Isaac Lab's, which are a dialect of them."""
