"""ALOHA's and ACT's HDF5 files, one for each episode."""
