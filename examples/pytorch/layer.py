"""Runs the kernels of layer.co on a stream of PyTorch's, and compares them with PyTorch.

    croq build layer.co -o liblayer.so && python3 layer.py liblayer.so
"""

import sys

import croq_torch
import torch


def main() -> None:
    kernels = croq_torch.load(sys.argv[1])
    x = torch.randn(300, 200, dtype=torch.float16, device="cuda")
    weights = torch.randn(130, 200, dtype=torch.float16, device="cuda")
    y = torch.empty(300, 130, dtype=torch.float32, device="cuda")

    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        kernels["project"](x, weights, y)
        z = kernels["activate"](y, 0.5)
    stream.synchronize()

    expected = (x.float() @ weights.float().T).relu() * 0.5
    torch.testing.assert_close(z, expected.half(), atol=1e-2, rtol=1e-2)
    print("the layer agrees with PyTorch")

    try:
        kernels["project"](x, weights[:, :100].contiguous(), y)
    except RuntimeError as error:
        print("a wrong shape is refused:", error)


if __name__ == "__main__":
    main()
