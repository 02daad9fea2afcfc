"""The HDF5 layout that robomimic and Isaac Lab share: `data/demo_N`."""
