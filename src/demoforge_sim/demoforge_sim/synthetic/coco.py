"""Gathers the captures' 2D boxes into one COCO file, a capture at a time."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import load_json
from demoforge_data.dataset.synthetic_images import RGB
from demoforge_data.files.durable import staged

BOXES = "bounding_boxes"


def write_coco(
    tree: Path, stems: Callable[[], Iterable[str]], suffix: str, classes: Sequence[str]
) -> None:
    def captures() -> Iterator[tuple[int, str, Any]]:
        for number, stem in enumerate(stems(), 1):
            path = tree / BOXES / f"{stem}.json"
            try:
                yield number, stem, load_json(path.read_bytes(), str(path))
            except OSError as error:
                raise DemoforgeError(
                    f"{path}: {error.strerror}. Render it again with --force."
                ) from None

    numbers = count(1)
    lists: dict[str, Iterable[dict[str, Any]]] = {
        "categories": ({"id": number, "name": name} for number, name in enumerate(classes, 1)),
        "images": (
            {
                "id": number,
                "file_name": f"{RGB}/{stem}{suffix}",
                "width": b["width"],
                "height": b["height"],
            }
            for number, stem, b in captures()
        ),
        "annotations": (
            {"id": next(numbers), "image_id": number, "category_id": box["class"], "iscrowd": 0}
            | {"bbox": box["bbox"], "area": box["area"]}
            for number, _, boxes in captures()
            for box in boxes["boxes_2d"]
        ),
    }
    with staged(tree / "coco.json") as partial, partial.open("w") as file:
        file.write('{"info": {"description": "Synthetic images from demoforge"}, "licenses": []')
        for key, entries in lists.items():
            file.write(f',\n"{key}": [')
            for number, entry in enumerate(entries):
                file.write((",\n" if number else "\n") + json.dumps(entry))
            file.write("]")
        file.write("}\n")
