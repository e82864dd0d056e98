"""Helpers for a plugin's own tests. They need no particular test runner."""

from crossres.conformance import HIGH_SIZE, SIZE
from crossres.conformance.checks import check
from crossres.conformance.samples import sample_faces
from crossres.methods.resolve import Choice

__all__ = ["assert_conforms", "sample_faces"]


def assert_conforms(method: Choice, *, size: int = SIZE, high_size: int = HIGH_SIZE) -> None:
    """Run the checks of ``crossres check``, and raise `AssertionError` if any fails.

    Parameters
    ----------
    method
        An instance, the name of an installed method, or a table of ``name`` and parameters.
    size
        The side of the small pictures.
    high_size
        The side of the large ones.
    """
    __tracebackhide__ = True
    findings = check(method, size=size, high_size=high_size)
    if findings.failed:
        lines = "\n".join(str(found) for found in findings if found.status != "passed")
        raise AssertionError(f"{method!r} does not conform:\n{lines}")
