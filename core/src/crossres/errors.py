"""Errors that reach the user as a message, never as a traceback."""

import difflib
from collections.abc import Iterable


class CrossresError(Exception):
    """A problem that its message explains in full."""

    exit_status = 1


class ConfigError(CrossresError, ValueError):
    """The command or the experiment is wrong."""

    exit_status = 2


class Unavailable(ConfigError):
    """A model file, program or extra is missing. The message says how to get it."""


class InputError(CrossresError):
    """A picture, data set or stored file cannot be used."""


class ContractError(CrossresError):
    """A plugin returned something that its interface forbids."""


class Unsupported(CrossresError):
    """The method cannot handle this case. Tables show a dash, with the reason."""


def suggest(word: str, known: Iterable[str]) -> str:
    """Return a sentence with the known word nearest to `word`, or with all of them."""
    choices = sorted(set(known))
    if close := difflib.get_close_matches(word.lower(), choices, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {', '.join(choices)}." if choices else "There are none."


def explain(error: BaseException) -> str:
    """Return one message for any exception, with its type unless it is one of ours."""
    return str(error) if isinstance(error, CrossresError) else f"{type(error).__name__}: {error}"
