"""Times the kernels of model serving beside what a PyTorch user would run instead.

    python3 bench/gpu/serving.py FOLDER...

Each folder has libraries from `croq build NAME.co --fast-math -o FOLDER/NAME.so`. The cache is
emptied before each call. It checks no values: `croq diff` does.
"""

# mypy: allow-untyped-decorators

import statistics
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
import torch.nn.functional as functional
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from triton.testing import do_bench

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "examples" / "pytorch"))
import croq_torch  # noqa: E402

# A kernel's name, its arguments, and the reference.
Case = tuple[str, tuple[Tensor | int | float, ...], Callable[[], object]]


def random(*shape: int, dtype: torch.dtype = torch.bfloat16) -> Tensor:
    return torch.randn(*shape, device="cuda").to(dtype)


def steps(count: int, size: int) -> Tensor:
    return torch.arange(count + 1, device="cuda", dtype=torch.int32) * size


@torch.compile
def add_rmsnorm(x: Tensor, residual: Tensor, weight: Tensor) -> None:
    residual += x
    z = residual.float()
    x.copy_((z * torch.rsqrt(z.pow(2).mean(-1, keepdim=True) + 1e-6)).bfloat16() * weight)


@torch.compile
def swiglu_fp8(x: Tensor) -> tuple[Tensor, Tensor]:
    gate, up = x.float().chunk(2, -1)
    h = functional.silu(gate) * up
    scale = h.abs().amax(-1, keepdim=True) / 448
    return (h / scale).to(torch.float8_e4m3fn), scale


@sdpa_kernel(SDPBackend.CUDNN_ATTENTION)
def attention(*qkv: Tensor) -> Tensor:
    batches = (t.view(4, 4096, -1, 128).transpose(1, 2) for t in qkv)
    return functional.scaled_dot_product_attention(*batches, is_causal=True, enable_gqa=True)


def cases() -> Iterator[Case]:
    rows = random(8192, 4096), random(8192, 4096), random(4096)
    yield "add_rmsnorm", (*rows, 1e-6), lambda: add_rmsnorm(*rows)

    both = random(8192, 16384)
    outputs = random(8192, 8192, dtype=torch.float8_e4m3fn), random(8192, dtype=torch.float32)
    yield "swiglu_fp8", (both, *outputs), lambda: swiglu_fp8(both)

    logits = random(64, 151936)
    yield "argmax", (logits, random(64, dtype=torch.int64)), lambda: logits.argmax(1)

    q, k, v = (random(16384, heads, 128) for heads in (32, 8, 8))
    yield "varlen_prefill", (q, k, v, steps(4, 4096), torch.empty_like(q), 4096, 0.088), lambda: attention(q, k, v)

    # Against a copy that moves as many bytes as the two caches hold.
    keys, values, copy = (random(16384, 16, 8, 128) for _ in range(3))
    table = torch.randperm(16384, device="cuda").int().view(64, 256)
    lengths = torch.full((64,), 4096, device="cuda", dtype=torch.int32)
    query, out = random(64, 8, 4, 128), random(64, 8, 4, 128)
    yield "paged_decode", (query, keys, values, table, lengths, out, 0.088), lambda: copy.copy_(keys)

    # Against cuBLAS on weights that are not quantised.
    a, c, scales, wide = (random(*s, dtype=torch.half) for s in ((16, 8192), (16, 8192), (8192, 64), (8192, 8192)))
    codes = torch.randint(0, 2**31, (8192, 1024), device="cuda", dtype=torch.int32).view(torch.uint32)
    zeros = torch.zeros(8192, 64, device="cuda", dtype=torch.uint8)
    yield "w4a16", (a, codes, scales, zeros, c), lambda: a @ wide.T

    x, w, order = random(4096, 2048), random(64, 1536, 2048), torch.randperm(16384, device="cuda").int()
    routed = x, w, steps(64, 256), order, random(16384, dtype=torch.float32), random(16384, 1536)
    yield "moe_gemm", routed, lambda: torch.bmm(x[order // 4].view(64, -1, 2048), w.transpose(1, 2))


def main() -> None:
    ratios: dict[str, list[float]] = {folder: [] for folder in sys.argv[1:]}
    for name, arguments, reference in cases():
        theirs = do_bench(reference, return_mode="median")
        for folder, own in ratios.items():
            if not Path(folder, f"{name}.so").exists():
                continue
            kernel = croq_torch.load(Path(folder, f"{name}.so"))[name]
            ours = do_bench(lambda: kernel(*arguments), return_mode="median")
            own.append(theirs / ours)
            print(f"{name:16}{folder:20}{ours * 1e3:8.1f} us against {theirs * 1e3:8.1f}, ratio {own[-1]:.2f}", flush=True)
    for folder, own in ratios.items():
        print(f"{folder} on {torch.cuda.get_device_name()}: geometric mean {statistics.geometric_mean(own):.2f}")


if __name__ == "__main__":
    main()
