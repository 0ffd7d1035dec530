"""Runs a command as a user would, and measures the whole process."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from threading import Event, Thread

CROWNHEAD = (sys.executable, "-m", "solver")


@dataclass(frozen=True)
class Run:
    wall: float
    cpu: float
    peak_bytes: int


def run(*command: object, environment: dict[str, str] | None = None, watch: Callable[[], None] | None = None) -> Run:
    """`watch` is called every two seconds meanwhile, and lets the command's progress through."""
    finished = Event()

    def keep_watch() -> None:
        while watch and not finished.wait(2):
            watch()

    Thread(target=keep_watch).start()
    start = time.perf_counter()
    process = subprocess.Popen(
        [str(word) for word in command],
        stdout=subprocess.DEVNULL,
        stderr=None if watch else subprocess.DEVNULL,
        env=os.environ | (environment or {}),
    )
    try:
        _, status, usage = os.wait4(process.pid, 0)
    finally:
        finished.set()
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"{command} failed with status {process.returncode}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Run(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak)


def show(label: str, figure: str) -> None:
    print(f"{label:<58}{figure}", flush=True)
