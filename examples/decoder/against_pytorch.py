"""Compares the decoder's logits with PyTorch's, and on a GPU its time with that of `torch.compile`.

    python3 against_pytorch.py          # Qwen3-8B's shape, on a GPU with 48 GB, both sides in CUDA graphs
    python3 against_pytorch.py --tiny   # on the CPU, under the checkers
"""

import statistics
import sys
from collections.abc import Callable

import torch
from decoder import PAGE, Batch, Decoder
from model import HEAD, QWEN3_8B, TINY, Config, Weights, reference

Step = Callable[[], tuple[torch.Tensor, torch.Tensor]]
# Of the logits' length. Each side rounds to bf16 after every operation, and not at the same places.
TOLERANCE = 0.05


def steps(config: Config, weights: Weights, sequences: int, new: int, length: int) -> tuple[Step, Step]:
    """Ours and PyTorch's, for the last `new` tokens of each sequence. The earlier ones have random keys."""
    device, pages = weights.table.device, length // PAGE
    decoder = Decoder(config, weights, sequences * pages)
    decoder.cache.normal_()
    table = torch.arange(sequences * pages, device=device)
    table = (table if new > 1 else table[torch.randperm(len(table))]).view(sequences, pages)
    caches = [
        pool[table].view(sequences, length, -1, HEAD).transpose(1, 2).contiguous() for pool in decoder.cache.flatten(0, 1)
    ]
    tokens = torch.randint(config.vocabulary, (sequences, new), device=device)
    places = torch.arange(length - new, length, device=device)
    batch = Batch(
        positions=places.repeat(sequences).int(),
        slots=(table[:, places // PAGE] * PAGE + places % PAGE).flatten().int(),
        table=table.int(),
        lengths=torch.full((sequences,), length, dtype=torch.int32, device=device),
        starts=torch.tensor([0, new], dtype=torch.int32, device=device) if new > 1 else None,
    )
    theirs = reference(weights, compiled=device.type == "cuda")
    return lambda: decoder.step(tokens.flatten(), batch), lambda: theirs(tokens, places, caches)


def milliseconds(*sides: Step) -> list[float]:
    """The sides take turns, so that they see the same clocks."""
    graphs = [torch.cuda.CUDAGraph() for _ in sides]
    for graph, side in zip(graphs, sides):
        with torch.cuda.graph(graph):
            side()
    times: list[list[float]] = [[] for _ in sides]
    for _ in range(15):
        for graph, own in zip(graphs, times):
            start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            graph.replay()
            start.record()
            graph.replay()
            end.record()
            end.synchronize()
            own.append(start.elapsed_time(end))
    return [statistics.median(own) for own in times]


def main() -> None:
    is_tiny = "--tiny" in sys.argv
    config, device = (TINY, "cpu") if is_tiny else (QWEN3_8B, "cuda")
    work = [(1, 80, 80), (1, 1, 80), (9, 1, 32)] if is_tiny else [(1, 4096, 4096), (1, 1, 1024), (64, 1, 1024)]
    torch.manual_seed(0)
    weights = Weights(config, max(length for *_, length in work), device)
    for sequences, new, length in work:
        ours, theirs = steps(config, weights, sequences, new, length)
        (logits, chosen), (wanted, _) = ours(), theirs()
        error = float((logits.float() - wanted.float()).norm() / wanted.float().norm())
        line = f"{sequences} x {new} tokens of {length}: the logits differ by {error:.4f}"
        if not is_tiny:
            mine, other = milliseconds(ours, theirs)
            line += f"; {mine:.3f} ms against {other:.3f}, ratio {other / mine:.3f}"
        print(line, flush=True)
        if not error < TOLERANCE or not torch.equal(chosen, logits.argmax(1)):
            sys.exit("the decoder is wrong")
        del ours, theirs


if __name__ == "__main__":
    main()
