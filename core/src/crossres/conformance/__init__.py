"""Tools for plugin authors: conformance checks and a scaffold."""

SIZE = 16
"""The side of the small pictures that methods are checked on by default."""

HIGH_SIZE = 32
"""The side of the large ones."""
