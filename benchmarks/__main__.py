"""`make bench`: everything that needs no more than 6 pieces. Run it on an idle machine."""

import tempfile
from pathlib import Path

from benchmarks import analysis, building, checking, probing

with tempfile.TemporaryDirectory() as directory:
    for benchmark in (building, probing, checking, analysis):
        benchmark.measure(Path(directory, "tables"))
