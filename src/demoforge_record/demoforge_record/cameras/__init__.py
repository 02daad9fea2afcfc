"""USB cameras, and their emulator."""
