"""Measures a dataset, one take at a time. The fields' names are `dataset_stats.json`'s keys."""

from demoforge_data.stats.document import DatasetStats
from demoforge_data.stats.measuring import measure

__all__ = ["DatasetStats", "measure"]
