"""How soon the program answers, beside Python with nothing to do.

python -m benchmarks.speed.start_up
"""

import subprocess
import sys
import time
from statistics import median

for words in ("-c pass", "-m balloma_agent --help", "-m balloma_agent train --help"):
    times = []
    for _ in range(11):
        started = time.perf_counter()
        subprocess.run([sys.executable, *words.split()], check=True, capture_output=True)
        times.append(time.perf_counter() - started)
    print(f"python {words}: median {median(times):.2f} s, longest {max(times):.2f}")
