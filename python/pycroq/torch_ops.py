"""Kernels as PyTorch custom ops.

They are defined through `torch.library.Library`, since a call of `torch.library.custom_op` costs
more than a launch.
"""

import collections
import keyword
import operator
import zlib
from collections.abc import Callable, Sequence
from typing import Any

import torch

from .frameworks import DTYPES, torch_dtype
from .kernels import Kernel

OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.floordiv,
    "%": operator.mod,
    "cdiv": lambda a, b: (a + b - 1) // b,
    "min": torch.sym_min,
    "max": torch.sym_max,
}

# An op lasts as long as its library does.
libraries: list[Any] = []
uses_of_name: collections.Counter[str] = collections.Counter()


def extent_of(formula: Any, arguments: Sequence[Any]) -> Any:
    match formula:
        case None:
            return torch.library.get_ctx().new_dynamic_size()
        case ["extent", parameter, axis]:
            return arguments[parameter].shape[axis]
        case ["scalar", parameter]:
            return arguments[parameter]
        case [name, left, right]:
            return OPERATORS[name](extent_of(left, arguments), extent_of(right, arguments))
    return formula


def schema_of(kernel: Kernel) -> str:
    """It leaves out streams, since an op runs on the current one. A scalar result is a tensor."""
    parameters = []
    for nth, one in enumerate(kernel.parameters):
        name = one.name + "_" if keyword.iskeyword(one.name) else one.name
        if one.kind == "tensor":
            parameters.append(f"Tensor(a{nth}!) {name}" if one.written else f"Tensor {name}")
        elif one.kind == "scalar":
            kind = "bool" if one.type == "bool" else "float" if "f" in one.type else "SymInt"
            parameters.append(f"{kind} {name}")
    return f"({', '.join(parameters)}) -> {'()' if kernel._result is None else 'Tensor'}"


def unused_name(kernel: Kernel) -> str:
    # Inductor keeps compiled graphs on disk by the names of their ops, so the name holds all that a
    # graph relies on.
    stem = f"croq::{kernel.name}_{zlib.crc32(repr((kernel.parameters, kernel._result)).encode()):08x}"
    uses_of_name[stem] += 1
    return f"{stem}_{uses_of_name[stem]}"


def register(kernel: Kernel, name: str | None) -> Any:
    namespace, _, short = (name or unused_name(kernel)).partition("::")
    if not short:
        raise ValueError(f"an op's name is like 'mine::{kernel.name}', not {name!r}")
    result, tensors, streams = kernel._result, kernel._tensors, kernel._streams
    dtype = None if result is None else torch_dtype(DTYPES[result["type"]])

    def with_streams(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        for nth in streams:
            arguments = (*arguments[:nth], None, *arguments[nth:])
        return arguments

    def run(*arguments: Any) -> Any:
        if streams:
            arguments = with_streams(arguments)
        value = kernel._run_on_torch(*arguments) if tensors else kernel._run(arguments)
        if result is None:
            return None
        if not result["shape"]:
            return torch.tensor(value, dtype=dtype, device="cpu")
        for nth in tensors:
            # An op may not return one of its arguments.
            if value is arguments[nth]:
                return value.clone(memory_format=torch.contiguous_format)
        return value if tensors else torch.from_dlpack(value)

    def fake(*arguments: Any) -> Any:
        if result is None:
            return None
        arguments = with_streams(arguments)
        shape = [extent_of(formula, arguments) for formula in result["shape"]]
        return torch.empty(shape, dtype=dtype, device=arguments[tensors[0]].device if shape and tensors else "cpu")

    library = torch.library.Library(namespace, "FRAGMENT")
    libraries.append(library)
    library.define(short + schema_of(kernel), tags=(torch.Tag.pt2_compliant_tag,))
    library.impl(short, run, "CompositeExplicitAutograd")
    torch.library.register_fake(f"{namespace}::{short}", fake, lib=library)
    return getattr(getattr(torch.ops, namespace), short).default
