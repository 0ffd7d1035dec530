"""`python -m tests.cluster.doomed_coordinator TASKS ARGUMENT...` runs the command, and is killed as it sends a task."""

import os
import signal
import sys

from solver.cli.main import main
from tests.cluster.support import watched

if __name__ == "__main__":
    with watched(lambda count, _: count == int(sys.argv[1]) and os.kill(os.getpid(), signal.SIGKILL)):
        sys.exit(main(sys.argv[2:]))
