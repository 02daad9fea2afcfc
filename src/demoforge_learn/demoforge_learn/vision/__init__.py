"""Behaviour cloning from camera images. It needs PyTorch, to train and to run."""
