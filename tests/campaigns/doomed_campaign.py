"""`python -m tests.campaigns.doomed_campaign TABLES DIR FEN N` is killed as it begins its Nth job that would succeed.

It prints how many jobs it had begun.
"""

import os
import signal
import sys
from pathlib import Path

import solver
from tests.campaigns.support import beyond, knowing, settle, weaken

if __name__ == "__main__":
    db, root = solver.open_database(sys.argv[1]), solver.Position.from_fen(sys.argv[3])
    in_reach = beyond(root, 1)

    def watch(_):
        if sum(in_reach(job.position) for job in jobs) == int(sys.argv[4]):
            print(len(jobs), flush=True)
            os.kill(os.getpid(), signal.SIGKILL)

    jobs = weaken(setattr, in_reach, appraise=knowing(db), watch=watch)
    settle(Path(sys.argv[2]), db, root, max_pieces=4, threads=1)
