"""Finds real cameras' lenses and poses from takes of a printed board. It needs OpenCV."""
