"""`python -m tests.campaigns.doomed_campaign TABLES DIR FEN N` is killed as its Nth job begins."""

import itertools
import os
import signal
import sys
from pathlib import Path

import solver
from tests.campaigns.support import beyond, knowing, settle, weaken

if __name__ == "__main__":
    root, count = solver.Position.from_fen(sys.argv[3]), itertools.count(1)

    def watch(_):
        if next(count) == int(sys.argv[4]):
            os.kill(os.getpid(), signal.SIGKILL)

    db = solver.open_database(sys.argv[1])
    weaken(setattr, beyond(root, 1), appraise=knowing(db), watch=watch)
    settle(Path(sys.argv[2]), db, root, max_pieces=4, threads=1)
