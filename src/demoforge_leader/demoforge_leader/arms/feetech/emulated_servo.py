"""One STS3215's control table, and its replies."""

from demoforge_leader.arms.feetech import sts3215
from demoforge_leader.arms.feetech.packets import Instruction, status_packet

_REGISTERS = {
    each.name: (each.addr, each.size, each.sign_bit) for each in sts3215.DEFINITION.registers()
}
_FIRST_WRITABLE = _REGISTERS["id"][0]
_FIRST_UNSTORED = _REGISTERS["torque_enable"][0]
_FIRST_MEASURED = _REGISTERS["present_position"][0]
_GOAL = _REGISTERS["goal_position"][0]
_BAUD_RATES = {code: rate for rate, code in sts3215.DEFINITION.baudrates.items()}
_FACTORY = {
    "firmware_major_version": 3,
    "firmware_minor_version": 10,
    "model_number": sts3215.MODEL,
    "max_position_limit": sts3215.TICKS_A_TURN - 1,
    "max_temperature_limit": 70,
    "max_torque_limit": sts3215.FULL_LOAD,
    "overload_torque": 80,
}


class EmulatedSts3215:
    """An emulated servo, whose registers are read and set by name.

    It has the real one's traps. Its goal is zero after power-up, a new goal turns its torque on,
    a goal beyond its limits is cut to them, and a setting that is written while it is locked
    lasts only until the power goes.
    """

    def __init__(self, settings: dict[str, int]) -> None:
        self.alarms = sts3215.Alarm(0)
        self.turns = 0
        """Whole turns that it has counted, as when a hand took it past its encoder's zero."""
        self._table = bytearray(256)
        for register, value in (_FACTORY | settings).items():
            self[register] = value
        self._stored = self._table[:_FIRST_UNSTORED]
        self.power_up()

    def __getitem__(self, register: str) -> int:
        address, size, sign_bit = _REGISTERS[register]
        raw = int.from_bytes(self._table[address : address + size], "little")
        if sign_bit is not None and raw >> sign_bit:
            return -(raw % (1 << sign_bit))
        return raw

    def __setitem__(self, register: str, value: int) -> None:
        address, size, sign_bit = _REGISTERS[register]
        if sign_bit is not None and value < 0:
            value = -value | 1 << sign_bit
        self._table[address : address + size] = value.to_bytes(size, "little")

    @property
    def baud_rate(self) -> int | None:
        return _BAUD_RATES.get(self["baud_rate"])

    def power_up(self) -> None:
        self._table[:] = self._stored.ljust(len(self._table), b"\0")
        self["torque_limit"], self["lock"] = self["max_torque_limit"], 1
        self["present_voltage"] = 74
        self.alarms, self.turns = sts3215.Alarm(0), 0

    def encoder_goal(self) -> int:
        """Give the encoder's reading at which the motor would rest."""
        goal = min(
            max(self["goal_position"], self["min_position_limit"]), self["max_position_limit"]
        )
        return goal + self["homing_offset"] - self.turns * sts3215.TICKS_A_TURN

    def sense(self, encoder: int, load: float, temperature_c: float) -> None:
        within_a_turn = (encoder - self["homing_offset"]) % sts3215.TICKS_A_TURN
        self["present_position"] = within_a_turn + self.turns * sts3215.TICKS_A_TURN
        self["present_load"] = round(min(max(load, -1), 1) * sts3215.FULL_LOAD)
        self["present_temperature"] = round(temperature_c)
        if temperature_c > self["max_temperature_limit"]:
            self.alarms |= sts3215.Alarm.OVERHEAT
            self["torque_enable"] = 0
        elif sts3215.Alarm.OVERHEAT in self.alarms:
            self.alarms ^= sts3215.Alarm.OVERHEAT

    def answer(self, instruction: int, parameters: bytes) -> bytes:
        """Carry out an instruction. The real servo has no way to refuse one."""
        sender, data = self["id"], b""
        if instruction == Instruction.READ and len(parameters) == 2:
            address, size = parameters
            self["status"] = self.alarms
            data = bytes(self._table[address : address + size])
        elif instruction == Instruction.WRITE and parameters:
            self._write(parameters[0], parameters[1:])
        elif instruction == Instruction.FORGET_TURNS:
            self.turns = 0
        elif instruction != Instruction.PING:
            return b""
        return status_packet(sender, data, self.alarms)

    def _write(self, first: int, data: bytes) -> None:
        is_locked = self["lock"]
        for address, byte in enumerate(data, first):
            if address in range(_FIRST_WRITABLE, _FIRST_MEASURED):
                self._table[address] = byte
            if address in range(_FIRST_WRITABLE, _FIRST_UNSTORED) and not is_locked:
                self._stored[address] = byte
            if address == _GOAL:
                self["torque_enable"] = 1
                self.alarms &= ~sts3215.Alarm.OVERLOAD
