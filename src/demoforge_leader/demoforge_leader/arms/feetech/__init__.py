"""Feetech servos: their bus, the SO-101 as a follower, and an emulator of both."""
