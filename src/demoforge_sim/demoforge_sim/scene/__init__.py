"""Builds a task's world as a MuJoCo model, and draws its layouts."""
