"""Dynamixel servos: their bus, and an emulator of it."""
