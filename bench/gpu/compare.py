"""Times generated kernels against NVIDIA's libraries, as PyTorch calls them.

    python3 bench/gpu/compare.py LIBRARY...

Each library comes from `croq build KERNEL.co -o LIBRARY`, and the name of its kernel
picks the work. Inputs are random, results are checked at the timed shape, and the two sides are
timed in turns so that they see the same clocks.
"""

import statistics
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
import torch.nn.functional as functional
from torch.nn.attention import SDPBackend, sdpa_kernel

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "examples" / "pytorch"))
import croq_torch  # noqa: E402

# The last three are projections of Qwen3-8B, for 4096 tokens.
GEMM_SHAPES = [(size,) * 3 for size in (1024, 2048, 4096, 8192, 16384, 16416)] + [
    (16384, 16384, 512), (4096, 6144, 4096), (4096, 24576, 4096), (4096, 4096, 12288)]
SKINNY_SHAPES = [(16, 8192, 8192), (128, 4096, 14336)]
ROUNDS = 5
ROUND_MILLISECONDS = 40.0
SHORT_MILLISECONDS = 0.1
MAX_REPEATS = 200
SAMPLED_ROWS = 64


@dataclass
class Case:
    name: str
    ours: Callable[[], object]
    theirs: Callable[[], object]
    # The relative error of our result, after `ours` has run.
    error: Callable[[], float]
    # Operations or bytes, in units of 10^12.
    work: float


def random(*shape: int, dtype: torch.dtype = torch.float16) -> torch.Tensor:
    return torch.randn(*shape, device="cuda", dtype=torch.float16).to(dtype)


def relative_error(got: torch.Tensor, want: torch.Tensor) -> float:
    return float((got.float() - want.float()).abs().max() / want.float().abs().max())


def product_error(c: torch.Tensor, a: torch.Tensor, b: torch.Tensor) -> float:
    rows = torch.linspace(0, len(a) - 1, SAMPLED_ROWS, device="cuda").long()
    return relative_error(c[rows], a[rows].float() @ b.float().T)


def gemm(kernel: croq_torch.Kernel, m: int, n: int, k: int) -> Case:
    a, b, c, other = random(m, k), random(n, k), random(m, n), random(m, n)
    return Case(f"{m} x {n} x {k}", lambda: kernel(a, b, c), lambda: torch.mm(a, b.T, out=other),
                lambda: product_error(c, a, b), 2e-12 * m * n * k)


def block_scaled(kernel: croq_torch.Kernel, size: int = 8192, block: int = 128) -> Case:
    a, b = (random(size, size, dtype=torch.float8_e4m3fn) for _ in range(2))
    a_scale = torch.rand(size, size // block, device="cuda")
    b_scale = torch.rand(size // block, size // block, device="cuda")
    by_columns = a_scale.T.contiguous().T
    c = random(size, size, dtype=torch.bfloat16)
    wide_a = a.float() * a_scale.repeat_interleave(block, 1)
    wide_b = b.float() * b_scale.repeat_interleave(block, 0).repeat_interleave(block, 1)
    return Case(f"{size} cubed", lambda: kernel(a, a_scale, b, b_scale, c),
                lambda: torch._scaled_mm(a, b.T, by_columns, b_scale.T, out_dtype=torch.bfloat16),
                lambda: product_error(c, wide_a, wide_b), 2e-12 * size**3)


def sparse(kernel: croq_torch.Kernel, size: int = 8192) -> Case:
    kept, b, c = random(size, size // 2), random(size, size), random(size, size)
    first = torch.randint(0, 2, (size, size // 4), device="cuda")
    places = torch.stack([first, torch.randint_like(first, 2, 4)], -1)
    a = torch.zeros_like(b).view(size, -1, 4).scatter_(2, places, kept.view(size, -1, 2)).view(size, size)
    nibbles = places[..., 0] | places[..., 1] << 2
    positions = (nibbles[:, ::2] | nibbles[:, 1::2] << 4).to(torch.uint8)
    compressed = torch._cslt_compress(a)
    return Case(f"{size} cubed", lambda: kernel(kept, positions, b, c), lambda: torch._cslt_sparse_mm(compressed, b.T),
                lambda: product_error(c, a, b), 2e-12 * size**3)


def attention(kernel: croq_torch.Kernel, heads: int = 32, tokens: int = 8192, size: int = 128) -> Case:
    q, k, v, out = (random(heads, tokens, size, dtype=torch.bfloat16) for _ in range(4))

    def cudnn() -> torch.Tensor:
        with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
            return functional.scaled_dot_product_attention(q[None], k[None], v[None])[0]

    return Case(f"{heads} heads of {tokens} x {size}", lambda: kernel(q, k, v, out), cudnn,
                lambda: relative_error(out, cudnn()), 4e-12 * heads * tokens**2 * size)


def streaming(kernel: croq_torch.Kernel, reference: Callable[..., torch.Tensor], *shapes: tuple[int, ...]) -> Case:
    """Against a copy that reads and writes as many bytes in all."""
    inputs = [random(*shape, dtype=torch.float32) for shape in shapes]
    moved = sum(tensor.nbytes for tensor in inputs) + inputs[0].nbytes
    source, target = torch.empty(2, moved // 2, dtype=torch.uint8, device="cuda")

    def error() -> float:
        result = kernel(*inputs)
        assert isinstance(result, torch.Tensor)
        return relative_error(result, reference(*inputs))

    return Case(" x ".join(map(str, shapes[0])), lambda: kernel(*inputs), lambda: target.copy_(source), error,
                1e-12 * moved)


def cases(name: str, kernel: croq_torch.Kernel) -> Iterator[Case]:
    line, rows = (1 << 27,), (32768, 4096)
    if "block_scaled" in name:
        yield block_scaled(kernel)
    elif "sparse" in name:
        yield sparse(kernel)
    elif "gemm" in name:
        yield from (gemm(kernel, *shape) for shape in (SKINNY_SHAPES if "skinny" in name else GEMM_SHAPES))
    elif "attention" in name:
        yield attention(kernel)
    elif "add" in name:
        yield streaming(kernel, torch.add, line, line)
    elif "gelu" in name:
        yield streaming(kernel, lambda x, b: functional.gelu(x + b, approximate="tanh"), rows, rows[1:])
    elif "softmax" in name:
        yield streaming(kernel, lambda x: x.softmax(1), rows)
    elif "layer_norm" in name:
        yield streaming(kernel, lambda x, w, b: functional.layer_norm(x, rows[1:], w, b), rows, rows[1:], rows[1:])


def milliseconds(call: Callable[[], object], repeats: int, is_short: bool = False) -> float:
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    call()

    def run() -> None:
        for _ in range(repeats):
            call()

    # A graph keeps the host's time out of a short kernel's, but turns a copy into a slower one.
    graph = torch.cuda.CUDAGraph()
    if is_short:
        with torch.cuda.graph(graph):
            run()
        graph.replay()
    start.record()
    (graph.replay if is_short else run)()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) / repeats


def measure(label: str, case: Case) -> float:
    once = milliseconds(case.ours, 4)
    repeats = min(max(2, int(ROUND_MILLISECONDS / once)), MAX_REPEATS)
    rounds = [
        [milliseconds(side, repeats, once < SHORT_MILLISECONDS) for side in (case.ours, case.theirs)]
        for _ in range(ROUNDS)
    ]
    ours, theirs = (statistics.median(times) for times in zip(*rounds))
    print(f"{label:28} {case.name:24} {1e3 * case.work / ours:8.2f} against {1e3 * case.work / theirs:8.2f}"
          f"  ratio {theirs / ours:.3f}  error {case.error():.0e}", flush=True)
    return float(theirs / ours)


def main() -> None:
    print(f"{torch.cuda.get_device_name()}; TFLOP/s or TB/s")
    ratios = [
        measure(path.stem, case)
        for path in map(Path, sys.argv[1:])
        for name, kernel in croq_torch.load(path).items()
        for case in cases(name, kernel)
    ]
    print(f"geometric mean {statistics.geometric_mean(ratios):.3f}")


if __name__ == "__main__":
    main()
