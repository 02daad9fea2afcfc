"""The take folders of the reference rig's own recorder."""
