"""The Feetech STS3215, the servo in an SO-101's joints. rustypot knows its registers by name."""

from enum import IntFlag

import rustypot

DEFINITION = rustypot.Sts3215PyController.definition()
MODEL = 777
MODELS = {number: name for name, number in DEFINITION.models.items()}
BAUD_RATE = 1_000_000
BAUD_RATES = tuple(DEFINITION.baudrates)
TICKS_A_TURN = 4096
FULL_LOAD = 1000
"""Loads and torque limits are in thousandths of the motor's full drive."""
POSITION_MODE = 0
SETUP_TOOL = "`demoforge leader set-id`"


class Alarm(IntFlag):
    """The bits of a reply's status byte."""

    VOLTAGE = 1
    ANGLE_SENSOR = 2
    OVERHEAT = 4
    OVERCURRENT = 8
    OVERLOAD = 32
