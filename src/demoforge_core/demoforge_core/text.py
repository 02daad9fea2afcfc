"""Makes text from a user's files safe to print."""

import re

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def plain(text: object) -> str:
    """Write control characters as escapes, so that a terminal shows them and does not obey them."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], str(text))
