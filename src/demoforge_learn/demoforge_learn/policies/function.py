"""A user's own policy: a function, or a class that is made with no arguments."""

from functools import partial

from demoforge_core.plugins import Plugin
from demoforge_learn.policies.base import Policy, PolicyCandidate


def open_function(name: str, plugin: Plugin) -> PolicyCandidate:
    # So that a wrong name is refused before any worker starts.
    plugin.load()
    return PolicyCandidate(name, partial(_load, plugin))


def _load(plugin: Plugin) -> Policy:
    found = plugin.load()
    with plugin.reporting_errors():
        policy: Policy = found() if isinstance(found, type) else found
    return policy
