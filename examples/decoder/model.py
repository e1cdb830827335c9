"""The decoder's sizes and random weights, and the same model in plain PyTorch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as functional
from torch import Tensor

HEAD = 128
EPS = 1e-6


@dataclass(frozen=True)
class Config:
    layers: int
    hidden: int
    inner: int
    heads: int
    kv_heads: int
    vocabulary: int


QWEN3_8B = Config(layers=36, hidden=4096, inner=12288, heads=32, kv_heads=8, vocabulary=151936)
TINY = Config(layers=2, hidden=128, inner=256, heads=2, kv_heads=1, vocabulary=192)


class Layer(NamedTuple):
    first_norm: Tensor
    qkv: Tensor
    head_norms: Tensor
    out: Tensor
    second_norm: Tensor
    gate_up: Tensor
    down: Tensor


class Weights:
    def __init__(self, config: Config, longest: int, device: str) -> None:
        def matrix(rows: int, columns: int) -> Tensor:
            return torch.randn(rows, columns, dtype=torch.bfloat16, device=device) * columns**-0.5

        def gains(*shape: int) -> Tensor:
            return 1 + 0.1 * torch.randn(shape, dtype=torch.bfloat16, device=device)

        hidden, heads = config.hidden, config.heads
        self.table = matrix(config.vocabulary, hidden) * hidden**0.5
        self.layers = [
            Layer(
                gains(hidden),
                matrix((heads + 2 * config.kv_heads) * HEAD, hidden),
                gains(2, HEAD),
                matrix(hidden, heads * HEAD),
                gains(hidden),
                matrix(2 * config.inner, hidden),
                matrix(hidden, config.inner),
            )
            for _ in range(config.layers)
        ]
        self.last_norm, self.head = gains(hidden), matrix(config.vocabulary, hidden)
        turns = torch.outer(torch.arange(float(longest)), 1e6 ** (-torch.arange(0.0, HEAD, 2) / HEAD))
        self.angles = torch.cat([turns.cos(), turns.sin()], 1).to(device)


def norm(x: Tensor, gain: Tensor) -> Tensor:
    z = x.float()
    return (z * torch.rsqrt(z.pow(2).mean(-1, keepdim=True) + EPS) * gain).to(x.dtype)


def rotate(x: Tensor, angles: Tensor) -> Tensor:
    (low, high), (cos, sin) = x.chunk(2, -1), angles.chunk(2, -1)
    return torch.cat([low * cos - high * sin, high * cos + low * sin], -1).to(x.dtype)


def run_layer(
    x: Tensor, residual: Tensor, layer: Layer, angles: Tensor, places: Tensor, keys: Tensor, values: Tensor
) -> tuple[Tensor, Tensor]:
    """`x` is [sequences, tokens, hidden]. A cache is [sequences, heads, length, HEAD], and ends with these tokens."""
    residual = residual + x
    qkv = functional.linear(norm(residual, layer.first_norm), layer.qkv).unflatten(2, (-1, HEAD)).transpose(1, 2)
    q, k, v = qkv.split([qkv.shape[1] - 2 * keys.shape[1], keys.shape[1], keys.shape[1]], 1)
    keys[:, :, places] = rotate(norm(k, layer.head_norms[1]), angles)
    values[:, :, places] = v
    q = rotate(norm(q, layer.head_norms[0]), angles)
    mixed = functional.scaled_dot_product_attention(q, keys, values, is_causal=x.shape[1] > 1, enable_gqa=True)
    residual = residual + functional.linear(mixed.transpose(1, 2).flatten(2), layer.out)
    gate, up = functional.linear(norm(residual, layer.second_norm), layer.gate_up).chunk(2, -1)
    return functional.linear(functional.silu(gate) * up, layer.down), residual


def finish(x: Tensor, residual: Tensor, gain: Tensor, head: Tensor) -> tuple[Tensor, Tensor]:
    logits = functional.linear(norm((x + residual)[:, -1], gain), head)
    return logits, logits.argmax(-1)


def reference(weights: Weights, compiled: bool) -> Callable[[Tensor, Tensor, list[Tensor]], tuple[Tensor, Tensor]]:
    """A step from tokens, their places and the caches. All layers share one compiled function."""
    one, last = (torch.compile(part, fullgraph=True, dynamic=False, disable=not compiled) for part in (run_layer, finish))

    def step(tokens: Tensor, places: Tensor, caches: list[Tensor]) -> tuple[Tensor, Tensor]:
        x, angles = weights.table[tokens], weights.angles[places]
        residual = torch.zeros_like(x)
        for layer, keys, values in zip(weights.layers, caches[::2], caches[1::2]):
            x, residual = one(x, residual, layer, angles, places, keys, values)
        logits, chosen = last(x, residual, weights.last_norm, weights.head)
        return logits, chosen

    return step
