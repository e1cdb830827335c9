"""Prints the host's time for one call of a small kernel through pycroq, on a GPU."""

import time
from collections.abc import Callable

import torch

import pycroq

SOURCE = """
__co__ void into(global f32 [N] x, global f32 [N] y, f32 s) { parallel n by N : block { y.at(n) = s * x.at(n); } }
__co__ auto fresh(global f32 [N] x) { f32 [N] y; parallel n by N : block { y.at(n) = x.at(n); } return y; }
"""
# Fewer than the driver's queue holds, so that the host never waits.
CALLS = 500


def microseconds(call: Callable[[], object]) -> float:
    rounds = []
    for _ in range(41):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(CALLS):
            call()
        rounds.append((time.perf_counter() - start) / CALLS * 1e6)
    return sorted(rounds)[len(rounds) // 2]


kernels = pycroq.load(source=SOURCE)
x, y = torch.ones(2, 32, device="cuda")
into, fresh = kernels.into.op, kernels.fresh.op
cases: dict[str, Callable[[], object]] = {
    "call": lambda: kernels.into(x, y, 2.0),
    "call that returns a tensor": lambda: kernels.fresh(x),
    "op": lambda: into(x, y, 2.0),
    "op that returns a tensor": lambda: fresh(x),
    "torch.mul": lambda: torch.mul(x, 2.0),
}
for name, case in cases.items():
    print(f"{name}: {microseconds(case):.1f} us")
