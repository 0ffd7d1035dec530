"""`python -m tests.tables.doomed_build SIGNAL FILES CELLS ARGUMENT...` runs the command and signals itself.

The signal comes as the build is about to put its FILES-th file in place, which finds the other threads anywhere.
CELLS, unless 0, squeezes the build.
"""

import itertools
import os
import signal
import sys
from contextlib import nullcontext

from solver.cli.main import main
from tests.tables.support import squeezed

if __name__ == "__main__":
    name, files, cells, *arguments = sys.argv[1:]
    replace, counter = os.replace, itertools.count(1)

    def replace_or_signal(source, target):
        if str(source).endswith(".partial") and next(counter) == int(files):
            os.kill(os.getpid(), getattr(signal, name))
        replace(source, target)

    os.replace = replace_or_signal
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background inherits it ignored
    with squeezed(int(cells)) if int(cells) else nullcontext():
        sys.exit(main(arguments))
