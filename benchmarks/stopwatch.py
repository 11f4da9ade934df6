"""Usage: stopwatch.py COMMAND... Prints its seconds and its peak gigabytes."""

import resource
import subprocess
import sys
import time

start = time.perf_counter()
done = subprocess.run(sys.argv[1:], capture_output=True, text=True)
seconds = time.perf_counter() - start
if done.returncode not in (0, 3):  # 3 is a withheld version.
    sys.exit(done.stderr)
unit = 1e9 if sys.platform == "darwin" else 1e6
print([seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / unit])
