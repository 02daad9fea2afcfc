"""Describes a dataset for people: a data dictionary in Markdown, and one HTML page."""

from demoforge_data.report.writing import write_report

__all__ = ["write_report"]
