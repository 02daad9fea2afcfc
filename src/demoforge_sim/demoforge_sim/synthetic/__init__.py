"""Synthetic images: a take's states, drawn again through randomisers and writers."""

from demoforge_sim.synthetic.capture import Capture
from demoforge_sim.synthetic.randomisers import Randomiser

__all__ = ["Capture", "Randomiser"]
