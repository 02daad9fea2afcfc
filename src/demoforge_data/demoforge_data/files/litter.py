"""What operating systems and file servers leave in folders. Every command ignores it."""

import re
from pathlib import Path, PurePath

_LITTER = re.compile(
    # macOS
    r"\.DS_Store|\._.*|__MACOSX|\.AppleDouble|\.Spotlight-V100|\.Trashes|\.fseventsd|Icon\r"
    r"|\.localized|\.TemporaryItems"
    # Windows. Under WSL, the colon of a file's hidden stream may arrive as U+F03A.
    r"|(eh)?thumbs(_vista)?\.db(:encryptable)?|desktop\.ini|\$RECYCLE\.BIN"
    r"|System Volume Information|.*[:\uf03a](Zone\.Identifier|com\.dropbox\.attr(ibute)?s)"
    # Synology, QNAP and Linux
    r"|@eaDir|.*@Syno(EAStream|Resource)|#recycle|\.@__thumb|@Recycle"
    r"|\.directory|\.Trash-\d+|\.nfs[0-9a-f]+|\.fuse_hidden[0-9a-f]+",
    re.IGNORECASE,
)


def is_litter(relative: str | PurePath) -> bool:
    """Tell whether a name, or any part of a path below a dataset, is litter."""
    return any(map(_LITTER.fullmatch, str(relative).split("/")))


def entries(folder: Path) -> list[Path]:
    """List what a folder holds, in order and without its litter."""
    return sorted(entry for entry in folder.iterdir() if not is_litter(entry.name))
