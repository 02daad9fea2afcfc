"""The browser page: operating, VR and review."""
