"""The HDF5 files of Isaac Sim's episode recorder: world poses by name, and no joints."""
