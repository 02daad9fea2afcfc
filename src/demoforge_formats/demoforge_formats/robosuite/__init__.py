"""The scenes and states in files of robosuite, robomimic, MimicGen and LIBERO."""
