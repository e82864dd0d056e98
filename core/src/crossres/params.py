"""Fields for method parameters, with errors that name the value and its limit."""

from typing import Any

import attrs

BUILT_ON = "crossres_built_on"
"""The key, in a field's metadata, of the kind of method that it holds."""


def number(
    default: Any,
    *,
    at_least: float | None = None,
    above: float | None = None,
    at_most: float | None = None,
    below: float | None = None,
) -> Any:
    """Declare a bounded parameter. Bounds apply to each item of a tuple, and not to None."""

    def check(_: object, field: "attrs.Attribute[Any]", value: Any) -> None:
        for item in value if isinstance(value, tuple | list) else [value]:
            if item is None:
                continue
            # Written as negations, so that NaN breaks every bound.
            if at_least is not None and not item >= at_least:
                raise ValueError(f"{field.name} is {item}; it must be at least {at_least}")
            if above is not None and not item > above:
                raise ValueError(f"{field.name} is {item}; it must be above {above}")
            if at_most is not None and not item <= at_most:
                raise ValueError(f"{field.name} is {item}; it must be at most {at_most}")
            if below is not None and not item < below:
                raise ValueError(f"{field.name} is {item}; it must be below {below}")

    return attrs.field(default=default, validator=check)


def matcher(default: str | None) -> Any:
    """Declare a parameter that users set to a matcher's name or table.

    The method receives a `crossres.Embedder`, whose code and weights join its cache key. If the
    default is None, so is the parameter until it is set.
    """
    return attrs.field(default=default, kw_only=True, metadata={BUILT_ON: "matcher"})


def aligner(default: str) -> Any:
    """Declare a parameter that users set to an aligner's name or table.

    The method receives a `crossres.contract.CropAligner`.
    """
    return attrs.field(default=default, kw_only=True, metadata={BUILT_ON: "aligner"})


def projector(default: str) -> Any:
    """Declare a parameter that users set to a projector's name or table. It must learn nothing."""
    return attrs.field(default=default, kw_only=True, metadata={BUILT_ON: "projector"})


def synthesizer(default: str) -> Any:
    """Declare a parameter that users set to a synthesizer's name or table.

    The method receives a `crossres.contract.Enlarger`.
    """
    return attrs.field(default=default, kw_only=True, metadata={BUILT_ON: "synthesizer"})
