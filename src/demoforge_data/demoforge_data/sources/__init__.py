"""Demonstrations in other tools' formats, read as takes."""
