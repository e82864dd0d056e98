"""``python -m crossres``."""

from crossres.cli import main

main()
