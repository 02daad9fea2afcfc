"""The Dynamixel XL330, the servo in a GELLO's joints."""

TICKS_A_TURN = 4096
MODEL_M288 = 1200
BAUD_RATES = (9600, 57600, 115200, 1_000_000, 2_000_000, 3_000_000, 4_000_000)
"""In the order of their codes in the control table."""

# Addresses in the control table.
MODEL = 0
FIRMWARE = 6
ID = 7
BAUD_RATE = 8
TORQUE_ENABLE = 64
FIRST_MEASURED = 120
PRESENT_POSITION = 132
TABLE_BYTES = 147

MODEL_BYTES = 2
POSITION_BYTES = 4
