"""The demoforge command."""
