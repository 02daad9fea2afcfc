"""Turns a terminal's bytes into keys. A key is one character, or a name such as "space"."""

import codecs
import re

_ESC = "\x1b"
_CONTROLS = {"space": " ", "enter": "\n\r", "tab": "\t", "backspace": "\x7f\b", "escape": _ESC}
# What follows the escape, in xterm, rxvt and the Linux console.
_SEQUENCES = {
    "up": "[A OA",
    "down": "[B OB",
    "right": "[C OC",
    "left": "[D OD",
    "home": "[H OH [1~ [7~",
    "end": "[F OF [4~ [8~",
    "insert": "[2~",
    "delete": "[3~",
    "page_up": "[5~",
    "page_down": "[6~",
    "f1": "OP [11~ [[A",
    "f2": "OQ [12~ [[B",
    "f3": "OR [13~ [[C",
    "f4": "OS [14~ [[D",
    "f5": "[15~ [[E",
    "f6": "[17~",
    "f7": "[18~",
    "f8": "[19~",
    "f9": "[20~",
    "f10": "[21~",
    "f11": "[23~",
    "f12": "[24~",
}
KEY_NAMES = (*_CONTROLS, *_SEQUENCES)

_NAMED = {code: name for name, codes in _CONTROLS.items() for code in codes} | {
    _ESC + code: name for name, codes in _SEQUENCES.items() for code in codes.split()
}
# A sequence, a character with Alt held, or a character.
_KEYSTROKE = re.compile(r"\x1b(?:\[\[?[0-?]*|O)?[^\x1b]|.", re.DOTALL)
_UNFINISHED = re.compile(r"\x1b(?:\[\[?[0-?]{0,16}|O)?\Z")
_CONTROL_CODE = re.compile(r"[\x00-\x1f\x7f-\x9f]")


class KeyDecoder:
    """Decodes a terminal's bytes as keys.

    A sequence that has no name is dropped whole, so that Ctrl-Left is not read as the letter D.
    """

    def __init__(self) -> None:
        self._utf8 = codecs.getincrementaldecoder("utf-8")("replace")
        self._pending = ""

    def feed(self, data: bytes) -> list[str]:
        """Decode the keys that these bytes complete.

        Call it on every poll: only a pause tells Escape from the start of a sequence.
        """
        text = self._pending + self._utf8.decode(data)
        unfinished = _UNFINISHED.search(text) if data or text != _ESC else None
        cut = unfinished.start() if unfinished else len(text)
        self._pending = text[cut:]
        keys = map(_name, _KEYSTROKE.findall(text[:cut]))
        return [key for key in keys if not _CONTROL_CODE.match(key)]


def _name(stroke: str) -> str:
    # Escape and another key, hit together, look like Alt with that key. Escape stops the robot.
    if len(stroke) == 2 and stroke.startswith(_ESC):
        return "escape"
    return _NAMED.get(stroke, stroke)
