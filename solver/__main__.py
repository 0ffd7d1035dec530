"""`python -m solver` is the `crownhead` command."""

import sys

from solver.cli.main import main

sys.exit(main())
