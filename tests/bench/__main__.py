"""`python -m tests.bench [SUITE ...]` runs each module of `suites/`, or the named ones."""

import importlib
import os
import pkgutil
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.bench import suites

known = [module.name for module in pkgutil.iter_modules(suites.__path__)]
if unknown := set(sys.argv[1:]) - set(known):
    sys.exit(f"No suite {', '.join(unknown)}. There are: {', '.join(known)}")
if not (shutil.which("wrk") and shutil.which("taskset")):
    sys.exit("The benchmarks need Linux, wrk and taskset. On Debian: apt-get install wrk")
if len(names := sys.argv[1:] or known) > 1:
    for name in names:  # What one suite loads would count in the next one's memory.
        subprocess.run([sys.executable, "-m", __package__, name], check=True)
else:
    suite = importlib.import_module(f"{suites.__name__}.{names[0]}")
    print(f"\n## {names[0]}: {suite.__doc__.splitlines()[0]}\n", flush=True)
    began = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="offhook-bench-") as folder:
        suite.run(Path(folder))
    print(f"That took {time.monotonic() - began:.0f} s, and {sum(os.times()[:4]):.0f} s of CPU.")
