"""The git commit that this demoforge runs from."""

import json
import shutil
import subprocess
from functools import cache
from importlib import metadata
from pathlib import Path


@cache
def source_commit() -> str | None:
    """Give the commit of the checkout, or the one that pip installed from a git URL.

    It is None for any other install.
    """
    root = Path(__file__).resolve().parents[3]
    # An installed copy may lie inside a user's own repository, whose commit is not ours.
    if (root / ".git").exists() and (root / "src/demoforge_core").is_dir() and shutil.which("git"):
        head = subprocess.run(
            ["git", "rev-parse", "HEAD"], cwd=root, capture_output=True, text=True
        )
        return None if head.returncode else head.stdout.strip()
    for installed in metadata.distributions(name="demoforge"):
        origin = json.loads(installed.read_text("direct_url.json") or "{}")
        if commit := origin.get("vcs_info", {}).get("commit_id"):
            return str(commit)
    return None
