"""A decoder of Qwen3's form, made only of CroqTile kernels.

On CPU tensors every call is interpreted under the checkers, and on a GPU it is compiled.
"""

import functools
from dataclasses import dataclass
from pathlib import Path

import torch
from model import EPS, HEAD, Config, Weights
from torch import Tensor

import pycroq

HERE = Path(__file__).resolve().parent
CORPUS = HERE.parents[1] / "corpus"
PAGE = 16


@functools.cache
def load(path: Path, **defines: int | str) -> pycroq.Kernels:
    return pycroq.load(path, defines=defines, fast_math=True, fast_numerics=True)


@functools.cache
def gemm_for(m: int, n: int) -> pycroq.Kernel:
    if m > 64:
        return load(CORPUS / "kernels/gemm_hopper.co", TYPE="bf16").gemm_hopper
    # With fewer blocks than multiprocessors, each must keep more loads in flight.
    defines = {"BM": 8, "STAGES": 8 if n <= 4096 else 4} if m <= 8 else {"BM": 64, "STAGES": 6}
    return load(CORPUS / "serving/gemm_skinny.co", TYPE="bf16", **defines).gemm_skinny


def linear(x: Tensor, weight: Tensor) -> Tensor:
    y = x.new_empty(len(x), len(weight))
    gemm_for(len(x), len(weight))(x, weight, y)
    return y


@dataclass
class Batch:
    """Where the tokens of one step stand. All are `int32`."""

    positions: Tensor
    slots: Tensor
    """In the cache, whose pages `table` lists for each sequence."""
    table: Tensor
    lengths: Tensor
    starts: Tensor | None = None
    """For a prefill, whose tokens fill the cache from its start: 0 and their number."""


class Decoder:
    def __init__(self, config: Config, weights: Weights, pages: int) -> None:
        self.config, self.weights = config, weights
        self.cache = weights.table.new_zeros(config.layers, 2, pages, PAGE, config.kv_heads, HEAD)
        self.small = load(HERE / "layer.co")
        self.add_rmsnorm = load(CORPUS / "serving/add_rmsnorm.co").add_rmsnorm

    def attend(self, q: Tensor, keys: Tensor, values: Tensor, batch: Batch) -> Tensor:
        out, scale = torch.empty_like(q), HEAD**-0.5
        if batch.starts is not None:
            k, v = (cache.flatten(0, 1)[: len(q)] for cache in (keys, values))
            load(CORPUS / "serving/varlen_prefill.co").varlen_prefill(q, k, v, batch.starts, out, len(q), scale)
        else:
            groups = len(q), self.config.kv_heads, -1, HEAD
            kernel = load(CORPUS / "serving/paged_decode.co", PART=64 if len(q) < 8 else 512).paged_decode
            kernel(q.view(groups), keys, values, batch.table, batch.lengths, out.view(groups), scale)
        return out.flatten(1)

    def step(self, tokens: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        """The logits and the next token: of the last token for a prefill, and otherwise of each."""
        config, weights, count = self.config, self.weights, len(tokens)
        x, residual = (weights.table.new_empty(count, config.hidden) for _ in range(2))
        self.small.embed(tokens, weights.table, x, residual)
        for layer, (keys, values) in zip(weights.layers, self.cache):
            self.add_rmsnorm(x, residual, layer.first_norm, EPS)
            qkv, q = linear(x, layer.qkv).view(count, -1, HEAD), x.new_empty(count, config.heads, HEAD)
            self.small.split_heads(
                qkv, layer.head_norms, weights.angles, batch.positions, batch.slots, q, keys, values, EPS
            )
            x = linear(self.attend(q, keys, values, batch), layer.out)
            self.add_rmsnorm(x, residual, layer.second_norm, EPS)
            inner = x.new_empty(count, config.inner)
            self.small.swiglu(linear(x, layer.gate_up), inner)
            x = linear(inner, layer.down)
        if batch.starts is not None:
            x, residual = x[-1:], residual[-1:]
        self.add_rmsnorm(x, residual, weights.last_norm, EPS)
        logits, chosen = linear(x, weights.head), tokens.new_empty(len(x))
        load(CORPUS / "serving/argmax.co").argmax(logits, chosen)
        return logits, chosen
