"""`python -m oneloop` is the same as the `oneloop` command."""

import sys

from oneloop.cli import main

if __name__ == "__main__":
    sys.exit(main())
