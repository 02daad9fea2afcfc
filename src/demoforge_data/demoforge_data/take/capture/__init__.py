"""Collects samples from a bag or a rollout, and cuts a take from them."""

from demoforge_data.take.capture.cut import cut_take
from demoforge_data.take.capture.samples import ArmCapture, TakeCapture

__all__ = ["ArmCapture", "TakeCapture", "cut_take"]
