"""Input devices and their emulators."""
