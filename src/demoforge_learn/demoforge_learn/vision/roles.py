"""Which objects an instruction is about."""

from collections.abc import Mapping, Sequence


def object_roles(
    objects: Sequence[str], variables: Sequence[Sequence[Mapping[str, str]]]
) -> tuple[tuple[int, ...], ...]:
    """List for each instruction the objects that matter, by their places in `objects`.

    Those that a variable chooses among give way to the one that it chose. What a policy learns with
    one object then serves for the others.

    Args:
        variables: For each instruction, the sets of values that it was seen with.
    """
    chosen: list[list[int]] = []
    for name in dict.fromkeys(name for seen in variables for values in seen for name in values):
        named = [
            {number for values in seen for number in _named_by(values.get(name, ""), objects)}
            for seen in variables
        ]
        if all(len(numbers) == 1 for numbers in named):
            chosen.append([numbers.pop() for numbers in named])
    constant = [n for n in range(len(objects)) if not any(n in role for role in chosen)]
    return tuple((*constant, *(role[n] for role in chosen)) for n in range(len(variables)))


def _named_by(value: str, objects: Sequence[str]) -> list[int]:
    return [number for number, name in enumerate(objects) if f"_{value}_" in f"_{name}_"]
