"""Downloads and uploads: all of demoforge that goes online."""
