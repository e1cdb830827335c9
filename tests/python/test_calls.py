import itertools
import math

import ml_dtypes
import numpy as np
import pytest
import torch

import pycroq


def test_numpy_arrays_are_interpreted(interpreted):
    a = np.arange(6, dtype=np.float32).reshape(2, 3)
    assert np.array_equal(interpreted.add(a, b=np.broadcast_to(np.float32(1), (2, 3))), a + 1)
    y = np.zeros((2, 3), np.float32)
    interpreted.axpy(a[::-1], y[:, ::-1], math.inf, 0)
    assert y.tolist() == [[math.inf, math.inf, 0]] * 2
    z = interpreted.widen(np.array([1.5], ml_dtypes.float8_e4m3fn), np.array([2], ml_dtypes.bfloat16))
    assert z.dtype == ml_dtypes.bfloat16 and z.tolist() == [3.5]
    with pytest.raises(TypeError, match="must hold f8_e4m3"):
        interpreted.widen(np.array([1.5], ml_dtypes.float8_e5m2), np.array([2], ml_dtypes.bfloat16))
    with pytest.raises(ValueError, match="read-only"):
        interpreted.axpy(a, np.broadcast_to(y, (2, 3)), 1, 0)


def test_a_fault_raises_and_writes_nothing(interpreted):
    out = np.zeros(2, np.float32)
    with pytest.raises(pycroq.KernelError, match="kernels.co:") as raised:
        interpreted.gather(np.ones(4, np.float32), np.array([0, 4], np.int32), out)
    assert raised.value.findings[0].code == "index-out-of-bounds"
    assert not out.any()
    interpreted.gather(np.ones(4, np.float32), np.array([0, 3], np.int32), out)
    assert out.all()


def test_device_functions_and_printing(capsys):
    kernels = pycroq.load(source="""
        __device__ void twice(float* x) { *x *= 2; }
        __co__ void k(global f32 [1] x) { parallel t by 1 { call twice(x); println(x.at(0)); } }""")
    kernels.k(np.array([4], np.float32))
    assert capsys.readouterr().out == "8.000000\n"


def test_results(kernels, device):
    a = torch.randn(3, 70, device=device)
    assert torch.equal(kernels.add(a, a), 2 * a)
    x = torch.tensor([1.5, -2], device=device)
    z = kernels.widen(x.to(torch.float8_e4m3fn), x.bfloat16())
    assert z.dtype == torch.bfloat16 and z.tolist() == [3, -4]
    assert kernels.negate(x) is x and x.tolist() == [-1.5, 2]
    assert kernels.first(torch.tensor([-7], dtype=torch.int32, device=device)) == -7


def test_slices_of_one_tensor(kernels, device):
    qkv = torch.randn(5, 3 * 8, device=device)
    expected = qkv.clone()
    expected[:, 9:16] += 2 * expected[:, 1:8] + 1
    q, k, v = qkv.chunk(3, dim=1)
    kernels.axpy(q, k, 2, 1)
    assert torch.equal(qkv, expected)
    assert torch.equal(kernels.add(q.T, v[0].expand(5, 8).T), (q + v[0]).T)
    every_other = qkv[0, ::2]
    assert kernels.negate(every_other) is every_other
    expected[0, ::2] *= -1
    assert torch.equal(qkv, expected)


def test_no_two_views_that_share_an_element_are_accepted(interpreted):
    def places(view):
        return set(torch.arange(40).as_strided((2, 2), view.stride(), view.storage_offset()).flatten().tolist())

    memory = torch.zeros(40)
    strides = [(1, 2), (2, 1), (3, 1), (4, 1), (4, 2), (6, 2), (6, 3), (0, 1), (1, 1)]
    views = [memory.as_strided((2, 2), one, offset) for one in strides for offset in (0, 1, 2, 5)]
    accepted = 0
    for x, y in itertools.product(views, views):
        try:
            interpreted.axpy(x, y, 1, 0)
        except pycroq.UsageError:
            continue
        accepted += 1
        assert len(places(y) - places(x)) == 4
    assert accepted > 100


def test_bad_arguments_change_nothing(kernels, device):
    x, y = torch.ones(2, 4, device=device), torch.zeros(2, 4, device=device)
    kernels.axpy(x, y, 0, 0)
    cases = [
        (TypeError, "`x` of `axpy` must hold f32, not f64", (x.double(), y, 1, 1)),
        (TypeError, "`y` of `axpy` must be a tensor, not list", (x, [1], 1, 1)),
        (TypeError, "`lambda` of `axpy` must be an integer, not float", (x, y, 1, 1.5)),
        (TypeError, "one argument for each parameter", (x, y)),
        (ValueError, "does not fit in s32", (x, y, 1, 2**31)),
        (ValueError, "must have rank 2", (x[0], y, 1, 1)),
        (ValueError, "N ?= ?3", (x[:, :3], y, 1, 1)),
        (ValueError, "overlaps `x`", (y, y, 1, 1)),
        (ValueError, "two elements share memory", (x, y[0].expand(2, 4), 1, 1)),
        (ValueError, "not on meta", (x, y.to("meta"), 1, 1)),
    ]
    if device == "cpu":
        odd = torch.frombuffer(bytearray(40), dtype=torch.float32, offset=1, count=8).view(2, 4)
        cases.append((ValueError, "not aligned", (odd, y, 1, 1)))
    else:
        cases += [(ValueError, "another device", (x.cpu(), y, 1, 1)), (ValueError, "another device", (x, y.cpu(), 1, 1))]
    for error, message, arguments in cases:
        with pytest.raises(error, match=message):
            kernels.axpy(*arguments)
    assert not y.any()


def test_an_error_of_the_allocator_comes_before_any_launch(monkeypatch, device):
    x = torch.zeros(1, device=device)
    monkeypatch.setattr(torch, "empty", lambda *_, **__: 1 // 0)
    source = "__co__ void k(global f32 [1] x) { f32 [1] y; parallel t by 1 { y.at(0) = 1.0f; x.at(0) = y.at(0); } }"
    with pytest.raises(ZeroDivisionError):
        pycroq.load(source=source, arch="cpu").k(x)
    assert x.item() == 0


def test_a_library_is_compiled_once_for_each_text(monkeypatch, tmp_path):
    log, compiler = tmp_path / "log", tmp_path / "c++"
    compiler.write_text(f'#!/bin/sh\necho >>"{log}"\nexec c++ "$@" -O0\n')
    compiler.chmod(0o755)
    monkeypatch.setenv("CROQ_CXX", str(compiler))
    (tmp_path / "k.co").write_text('#include "v.h"\n__co__ void k(global s32 [1] x) { parallel t by 1 { x.at(0) = V; } }')
    x = np.zeros(1, np.int32)
    for value, compilations in ((1, 1), (1, 1), (2, 2)):
        (tmp_path / "v.h").write_text(f"#define V {value}\n")
        pycroq.load(tmp_path / "k.co", arch="cpu").k(x)
        assert (x[0], len(log.read_text())) == (value, compilations)


def test_autograd_sees_a_write(kernels, device):
    weight, y = torch.ones(1, 2, device=device, requires_grad=True), torch.ones(1, 2, device=device)
    for _ in range(2):
        loss = (weight * y).sum()
        kernels.axpy(weight, y, 1, 0)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()
