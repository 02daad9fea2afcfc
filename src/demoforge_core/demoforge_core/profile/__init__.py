"""What a profile's YAML file says: which input drives which part of a robot, and how."""

from demoforge_core.profile.description import Profile, load_profile, save_profile

__all__ = ["Profile", "load_profile", "save_profile"]
