"""One arm's deterministic controller: its config, state, tick and replay."""
