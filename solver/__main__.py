"""`python -m solver` is the `crownhead` command."""

import sys

from solver.cli.main import run

sys.exit(run())
