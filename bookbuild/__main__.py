"""``python -m bookbuild``."""

import sys

import bookbuild.startup  # noqa: F401  (for its effect, which must come first)
from bookbuild.cli import main

if __name__ == "__main__":
    sys.exit(main())
