"""Helpers for a plugin's own tests. They need no particular test runner."""

from collections.abc import Mapping
from typing import Any

from crossres.kit import HIGH_SIZE, SIZE
from crossres.kit.checks import run_checks
from crossres.kit.faces import sample_faces

__all__ = ["assert_conforms", "sample_faces"]


def assert_conforms(
    method: str | Mapping[str, Any], *, size: int = SIZE, high_size: int = HIGH_SIZE
) -> None:
    """Run the checks of ``crossres check``, and raise `AssertionError` if any fails.

    Parameters
    ----------
    method
        The name of an installed method, or a table of ``name`` and parameters.
    size, high_size
        The sides of the small and the large pictures.
    """
    __tracebackhide__ = True
    outcomes = list(run_checks(method, size, high_size))
    if any(outcome.status == "failed" for outcome in outcomes):
        lines = "\n".join(str(outcome) for outcome in outcomes if outcome.status != "passed")
        raise AssertionError(f"{method!r} does not conform:\n{lines}")
