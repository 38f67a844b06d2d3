"""`python -m quadnms`."""

import sys

from quadnms._cli import main

if __name__ == "__main__":
    sys.exit(main())
