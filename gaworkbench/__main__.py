"""`python -m gaworkbench`, for an environment whose commands are not on the path."""

from gaworkbench.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
