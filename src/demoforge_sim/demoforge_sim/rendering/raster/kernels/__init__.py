"""The loops that Numba compiles. `frame.py` is the place to start reading."""
