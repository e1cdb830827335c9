import importlib.util
import subprocess

import pytest
import torch

import pycroq

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


def test_opcheck(kernels, device):
    a, starts = torch.randn(3, 5, device=device), torch.arange(4, dtype=torch.int32, device=device)
    torch.library.opcheck(kernels.add.op, (a, a.T.contiguous().T))
    torch.library.opcheck(kernels.axpy.op, (a, a.clone(), 0.5, 3))
    torch.library.opcheck(kernels.gaps.op, (starts,))
    torch.library.opcheck(kernels.negate.op, (a[0].clone(),))
    torch.library.opcheck(kernels.first.op, (starts,))


def test_an_op_may_be_named(interpreted):
    interpreted.axpy.register("tests::axpy")
    schema = "tests::axpy(Tensor x, Tensor(a1!) y, float scale, SymInt lambda_) -> ()"
    assert str(torch.ops.tests.axpy.default._schema) == schema


def test_plain_calls_are_compiled_in_one_graph(kernels, device):
    def layer(x, starts):
        left, right = (x + 1).chunk(2, dim=1)
        kernels.axpy(left, right, 0.5, 2)
        return kernels.add(left, right), kernels.gaps(starts).sum(0)

    # On the CPU, Inductor would spend half a minute in the C++ compiler.
    compiled = torch.compile(layer, fullgraph=True, dynamic=True, backend="inductor" if device == "cuda" else "aot_eager")
    for rows in (3, 7):
        arguments = torch.randn(rows, 12, device=device), torch.arange(rows + 2, dtype=torch.int32, device=device)
        torch.testing.assert_close(compiled(*arguments), layer(*arguments), rtol=0, atol=0)


@needs_gpu
def test_a_cuda_graph_replays_calls(interpreted):
    x = torch.randn(4, 64, device="cuda")

    def step():
        y = interpreted.add(x[:, :32], x[:, 32:])
        interpreted.negate(y[0])
        return interpreted.add.op(y, y)

    step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = step()
    x.normal_()
    graph.replay()
    assert torch.equal(result, step())


@needs_gpu
def test_cupy_arrays_run_on_its_stream(interpreted):
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        x = cupy.arange(6, dtype="float32").reshape(2, 3)
        assert interpreted.add(x, x[::-1]).tolist() == [[3, 5, 7]] * 2


@needs_gpu
def test_the_ctypes_example_launches_nothing_without_memory(path, corpus, tmp_path, monkeypatch):
    spec = importlib.util.spec_from_file_location("croq_torch", corpus.parent / "examples/pytorch/croq_torch.py")
    croq_torch = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(croq_torch)
    subprocess.run(["croq", "build", path, "--kernel", "add", "-o", tmp_path / "add.so"], check=True)
    add, x = croq_torch.load(tmp_path / "add.so")["add"], torch.ones(2, 2, device="cuda")
    assert torch.equal(add(x, x), 2 * x)
    monkeypatch.setattr(torch, "empty", lambda *_, **__: 1 // 0)
    with pytest.raises(ZeroDivisionError):
        add(x, x)
    torch.cuda.synchronize()


@needs_gpu
def test_an_input_need_not_be_aligned_for_wide_loads(corpus):
    argmax = pycroq.load(corpus / "serving/argmax.co").argmax
    logits = torch.randn(4 * 8192 + 1, device="cuda").bfloat16()[1:].view(4, 8192)
    chosen = torch.empty(4, dtype=torch.int64, device="cuda")
    argmax(logits, chosen)
    assert torch.equal(chosen, logits.argmax(1))
