"""Usage: lerobot_host.py FOLDER. Runs a LeRobot policy for another process, over stdin and stdout.

It runs in LeRobot's own Python, which may not have demoforge, so it imports nothing of ours.
Its libraries are imported late, so that the exit status tells of a missing one.
Each message is its length in eight bytes and then an .npz file. An empty request is a reset.
"""

import io
import os
import sys
from collections.abc import Mapping
from typing import IO, Any

MISSING_MODULE = 3
"""The exit status when LeRobot, or a library that the policy needs, is not installed."""


def send(pipe: IO[bytes], arrays: Mapping[str, Any]) -> None:
    import numpy as np

    content = io.BytesIO()
    np.savez(content, **arrays)
    pipe.write(content.tell().to_bytes(8, "big") + content.getvalue())
    pipe.flush()


def receive(pipe: IO[bytes]) -> dict[str, Any] | None:
    """Read one message, or return None once the other side has gone."""
    import numpy as np

    size = int.from_bytes(pipe.read(8), "big")
    content = pipe.read(size)
    if not size or len(content) < size:
        return None
    return dict(np.load(io.BytesIO(content), allow_pickle=False))


def _serve(folder: str) -> None:
    # Whatever the libraries print must not get among the messages.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)

    import torch
    from lerobot.configs.policies import PreTrainedConfig
    from lerobot.policies import factory
    from lerobot.policies.utils import prepare_observation_for_inference

    config = PreTrainedConfig.from_pretrained(folder)
    config.device = "cuda" if torch.cuda.is_available() else "cpu"
    # The checkpoint has these weights too, so there is nothing to download.
    if hasattr(config, "pretrained_backbone_weights"):
        config.pretrained_backbone_weights = None
    policy = factory.get_policy_class(config.type).from_pretrained(folder, config=config).eval()
    overrides = {"device_processor": {"device": config.device}}
    before, after = factory.make_pre_post_processors(
        config, folder, preprocessor_overrides=overrides
    )
    send(replies, {})
    while (request := receive(sys.stdin.buffer)) is not None:
        if not request:
            torch.manual_seed(0)
            for part in (policy, before, after):
                part.reset()
            continue
        task = str(request.pop("task"))
        with torch.inference_mode():
            batch = prepare_observation_for_inference(request, torch.device(config.device), task)
            send(replies, {"action": after(policy.select_action(before(batch)))[0].cpu().numpy()})


if __name__ == "__main__":
    try:
        _serve(sys.argv[1])
    except ModuleNotFoundError as error:
        print(error, file=sys.stderr)
        sys.exit(MISSING_MODULE)
