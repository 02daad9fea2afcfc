"""Words MuJoCo's complaints about a model's file for the person who must mend it."""

import re

_PLACE = re.compile(r"Element (?:name )?'(?P<name>[^']*)'(?:, id \d+)?(?:, line (?P<line>\d+))?")
_REWORDED = {
    r"mass and inertia of moving bodies.*": "a body on a joint needs a geom or an <inertial>",
    r".*A \+ B >= C.*": "an inertia is impossible: no one term may exceed the sum of the others",
    r"(\w+) ('.*') not found.*": r"it uses the \1 \2, which it does not define",
    r"Error opening file ('.*').*": r"it needs the file \1, which is missing",
    r".*unrecognized attribute: ('.*')": r"there is no attribute \1",
    r".*unrecognized element.*": "this element does not belong here",
    r"invalid keyword: ('.*')": r"\1 is not one of the allowed values",
    r"repeated name ('.*') in (\w+).*": r"more than one \2 is named \1",
    r"URDF joint parent or child missing": "a joint names a link that the file lacks",
    r"size \d must be positive in (\w+).*": r"a \1 needs a positive size in each dimension",
    r"(?:bad format in|problem reading) attribute ('.*').*": (
        r"\1 should be numbers, with decimal points and spaces between them"
    ),
    r"attribute ('.*') has too much data.*": r"\1 has too many numbers",
    r"attribute ('.*') does not have enough data.*": r"\1 has too few numbers",
    r"range\[0\] should be smaller.*": "a range is the lowest and then the highest",
    r"unknown default class name ('.*')": r"it uses the class \1, which it does not define",
    r"unknown element ('.*') in equality.*": r"it ties something to \1, which it does not define",
    r"(?:required attribute missing|missing element): ('.*')": r"it lacks \1",
    r"plugin (\S+) not found.*": r"it needs the plug-in \1, and none is loaded",
    r"parse error.*": "it cannot be read. Save it as XML, in UTF-8",
}


def model_problem(file: object, error: ValueError) -> str:
    """Name the file, the line and the element, and say what is wrong there."""
    text = " ".join(str(error).removeprefix("XML ").removeprefix("Error:").split())
    where = [str(file)]
    if place := _PLACE.search(text):
        text = text[: place.start()].strip()
        where += [f"line {place['line']}"] if place["line"] else []
        where += [f"at {place['name']!r}"] if place["name"] else []
    for pattern, words in _REWORDED.items():
        if found := re.fullmatch(pattern, text):
            text = found.expand(words)
            break
    return f"{', '.join(where)}: {text.rstrip('.')}."
