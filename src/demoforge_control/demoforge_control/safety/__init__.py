"""The rules that every command passes, whoever drives the arm."""
