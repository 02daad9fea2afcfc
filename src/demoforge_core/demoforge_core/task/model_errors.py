"""Words MuJoCo's complaints about a model's file for the person who must mend it."""

import re

_PLACE = re.compile(r"Element (?:name )?'(?P<name>[^']*)'(?:, id \d+)?(?:, line (?P<line>\d+))?")
_OF_THE_FILE = {
    r"Error opening file ('.*').*": r"it needs the file \1, which is missing",
    r"File ('.*') already included": r"it includes \1 twice",
    r"parse error.*": "it cannot be read. Save it as XML, in UTF-8",
    r".*unrecognized attribute: ('.*')": r"there is no attribute \1",
    r".*unrecognized element.*": "this element does not belong here",
    r".*unique element '(.*)' found.*": r"it may hold only one <\1>",
    r"Schema violation: at most one of (.*) can be.*": r"give only one of \1",
    r"Schema violation: one of (.*) must be.*": r"give one of \1",
    r"invalid keyword: ('.*')": r"\1 is not one of the allowed values",
    r"(?:bad format in|problem reading) attribute ('.*').*": (
        r"\1 should be numbers, with decimal points and spaces between them"
    ),
    r"number is too large in attribute ('.*')": r"\1 has a number that is too large",
    r"attribute ('.*') has too much data.*": r"\1 has too many numbers",
    r"attribute ('.*') does not have enough data.*": r"\1 has too few numbers",
    r"(?:required attribute missing|missing element): ('.*')": r"it lacks \1",
    r"global coordinates no longer.*": "give each pose in its parent's frame, not the world's",
    r"plugin (\S+) not found.*": r"it needs the plug-in \1, and none is loaded",
    r"World body cannot have (\w+)": r"<worldbody> takes no \1. Give them to a <body> within it",
}
_OF_NAMES = {
    r"(\w+) ('.*') not found.*": r"it uses the \1 \2, which it does not define",
    r"could not find model ('.*')": r"it attaches \1, which no <model> defines",
    r"could not find (\w+) ('.*') in model asset ('.*')": r"the model \3 has no \1 \2",
    r"cannot attach: element (.*) already.*": r"each copy of '\1' needs a prefix of its own",
    r"repeated name ('.*') in (\w+).*": r"more than one \2 is named \1",
    r"repeated default class name": "more than one class has this name",
    r"empty name in (\w+)": r"a \1 needs a name",
    r"empty class name": "a <default> within another needs a class",
    r"unknown default class name ('.*')": r"it uses the class \1, which it does not define",
    r"unknown default childclass": "its childclass is not defined",
    r"unknown element ('.*') in equality.*": r"it ties something to \1, which it does not define",
    r"element ('.*') is repeated in equality.*": r"it ties \1 to itself",
    r"(mesh|hfield) geom .* must have valid.*": r'a geom of type \1 needs \1="NAME"',
    r"tendon .*at least two objects.*": "a tendon needs at least two sites",
}
_OF_BODIES = {
    r"mass and inertia of moving bodies.*": "a body on a joint needs a geom or an <inertial>",
    r".*A \+ B >= C.*": "an inertia is impossible: no one term may exceed the sum of the others",
    r".*inertia must have positive eigenvalues.*": (
        "an inertia is impossible: its diagonal must be positive, and outweigh the other terms"
    ),
    r"fullinertia and .* cannot both.*": "with fullinertia, give no diaginertia or orientation",
    r"mass.* (?:cannot be|are) negative.*": "a mass, a density or an inertia is below zero",
    r"size \d must be positive in (\w+).*": r"a \1 needs a positive size in each dimension",
    r"nan size in (\w+)": r"the size of a \1 is not a number",
    r"invalid condim.*": "condim may be 1, 3, 4 or 6",
    r"plane only allowed.*": "a plane cannot move. Make it a thin box",
    r"fromto points too close.*": "the two ends of a fromto are in one place",
    r"fromto requires.*": "only a capsule, a cylinder, a box or an ellipsoid takes fromto",
    r"both pos and fromto.*": "give pos or fromto, not both",
    r"zero quaternion.*": 'a quat cannot be all zeros. For no turn, give "1 0 0 0"',
    r"multiple orientation.*": "give only one of quat, euler, axisangle, xyaxes and zaxis",
    r"orientation .* '\w+ too small.*": "an orientation has a zero axis, or two parallel ones",
    r".*(?:euler sequence|'eulerseq' must).*": "eulerseq is three letters, from xyz or XYZ",
    r"axis too small in joint": "a joint's axis cannot be all zeros",
    r"range\[0\] should be smaller.*": "a range is the lowest and then the highest",
    r"range\[0\] should be 0 in ball.*": "a ball joint's range starts at 0",
    r"(\w+) has `(\w+)` but not `(\w+)`.*": r'a \1 with a \2 needs \3="true" or \3="false"',
    r"ball followed by rotation.*": "no hinge may follow a ball joint in one body",
    r"more than 6 dofs.*": "a body's joints may have up to six degrees of freedom",
    r"free joint can only.*": "a free joint must be the only joint of a body in <worldbody>",
    r"mocap body .* is not a fixed child.*": "a mocap body stands in <worldbody>, with no joint",
}
_OF_ASSETS = {
    r"Invalid (?:width|height) of builtin.*": "a builtin texture needs a width and a height",
    r"Cannot load 2D texture from separate.*": "a flat texture needs one file, or a builtin",
    r"PNG size must be integer multiple.*|cube and skybox .* must be square.*": (
        'a cube\'s image must be square, or a grid of squares. For a flat one, give type="2d"'
    ),
    r"at least 4 vertices.*|mesh .* coplanar.*|mesh (?:volume|surface area) is too small.*": (
        "a mesh is empty or flat. Check its file and its scale, or use a thin box"
    ),
    r"(\w+) data must be a multiple of 3": r"a mesh needs three numbers for each \1",
    r"in face (\d+), vertex index (\d+).*": r"face \1 uses vertex \2, which the mesh lacks",
    r"(?:\w+_decoder:|no decoder|.* in MSH file)[^']*('[^']*').*": (
        r"\1 cannot be read as a mesh. Export it as an OBJ or a binary STL"
    ),
}
_OF_URDF = {
    r"URDF joint parent or child missing": "a joint names a link that the file lacks",
    r"visual geometry specification.*": "it needs a <box>, <cylinder>, <sphere> or <mesh>",
    r"repeated URDF name.*": "more than one link has the same name",
    r"invalid joint type in URDF.*": (
        "a joint's type is revolute, continuous, prismatic, fixed, floating or planar"
    ),
    r"URDF body has multiple parents.*": "a link is the child of more than one joint",
    r"URDF body not found": "its joints form a loop. One link must be no joint's child",
}
_REWORDED = _OF_THE_FILE | _OF_NAMES | _OF_BODIES | _OF_ASSETS | _OF_URDF


def model_problem(file: object, error: ValueError) -> str:
    """Name the file, the line and the element, and say what is wrong there."""
    text = " ".join(str(error).removeprefix("XML ").removeprefix("Error:").split())
    where = [str(file)]
    if place := _PLACE.search(text):
        text = text[: place.start()].strip()
        if place["line"]:
            where += [
                "in a file that it includes" if place["line"] == "0" else f"line {place['line']}"
            ]
        where += [f"at {place['name']!r}"] if place["name"] else []
    for pattern, words in _REWORDED.items():
        if found := re.fullmatch(pattern, text):
            return f"{', '.join(where)}: {found.expand(words)}."
    return f"{', '.join(where)}: the simulator cannot use this ({text.rstrip('.')})."
