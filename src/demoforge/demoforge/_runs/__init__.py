"""Tracked runs: commands that go on in the background, with a log and a status that stays true.

A command describes a `job.Job` and hands it to `starting.submit`.
One that works in the foreground gets `--detach` and `--dry-run` from `_cli/detaching.py`.
"""
