"""Behaviour cloning from state, with action chunks. Only training needs PyTorch."""
