#!/usr/bin/env python3
"""Times a whole `croq run` of the 2048-cubed GEMM on one core, from files to files. Usage: whole_run.py CROQ"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

KERNEL = Path(__file__).resolve().parents[1] / "corpus/kernels/gemm_warp_specialised.co"
RUNS = 7


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:

        def run(*options: str) -> float:
            start = time.perf_counter()
            command = [sys.argv[1], "run", str(KERNEL), "--numerics", "fast", "-j", "1", *options]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            return time.perf_counter() - start

        # One product is both operands of the next.
        run("--shape", "M=2048,N=2048,K=8", "--out", folder)
        files = "--arg", f"a={folder}/c.npy", "--arg", f"b={folder}/c.npy", "--out", f"{folder}/out"
        print(f"{statistics.median(run(*files) for _ in range(RUNS)):.2f} s")


if __name__ == "__main__":
    main()
