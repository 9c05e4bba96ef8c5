"""`python -m dubito`."""

from dubito.cli import main

main()
