"""How a function is given several datasets, and their shares."""

from collections.abc import Sequence

from demoforge._workflows.arguments import PathLike
from demoforge._workflows.usage import UsageError

Datasets = PathLike | Sequence[PathLike]
Shares = Sequence[float]
"""One for each dataset, in order. Only their ratios count."""

_MAX_SHARE = 1e9


def dataset_queries(datasets: Datasets, shares: Shares) -> list[str]:
    """List the datasets that were given, and refuse shares that do not go with them."""
    given = [datasets] if isinstance(datasets, PathLike) else datasets
    queries = [str(each) for each in given]
    if not queries:
        raise UsageError("Name at least one dataset.")
    if shares and len(shares) != len(queries):
        raise UsageError(
            f"There are {len(queries)} dataset(s) and {len(shares)} share(s). Give one --share for "
            "each dataset, in their order, as in: real simulated --share 0.3 --share 0.7"
        )
    for query, share in zip(queries, shares, strict=False):
        if not 0 < share <= _MAX_SHARE:
            raise UsageError(
                f"--share {share:g}, for {query}, is not above 0 and at most {_MAX_SHARE:g}. "
                "To use none of a dataset, leave it out."
            )
    return queries
