"""The studio node's parameters."""

from pydantic import Field

from demoforge_core.config.rig import RigConfig
from demoforge_core.streams.tracked_input import Device


class StudioConfig(RigConfig):
    host: str = Field(default="127.0.0.1", min_length=1)
    """The address to listen on. Any other than this machine's own needs HTTPS and a token."""
    port: int = Field(default=8080, ge=0, le=65535)
    """0 picks a free one."""
    input: Device = "studio"
    """What moves a profile's hands. With studio, the page's markers or a headset do."""
    real: bool = False
    """Whether the arm is a real one, which is drawn from its joint states."""
    cameras: str = ""
    """A file that names real cameras' topics."""
    keymap: str = "keyboard"
    """A built-in keymap (keyboard or pedal) or a path."""
    profiles: str = "profiles"
    """The folder that profiles are saved in."""
    silence_s: float = Field(default=0.35, ge=0.1, le=10)
    """After this long with no word from the browser that has control, the robot is disengaged."""
