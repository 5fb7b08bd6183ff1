"""`python -m kanode` is the command line."""

from kanode.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
