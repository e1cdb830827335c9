"""Calls the kernels of a library from `croq build --emit shared` on PyTorch tensors and streams.

It needs only ctypes, for a machine without Croq. With Croq, use `pycroq`.
"""

import ctypes
from pathlib import Path
from typing import TypeAlias

import torch

ABI_VERSION = 1
MAX_RANK = 8
ERROR_BYTES = 512

# The values of `croq_type`.
TYPES = {
    torch.bool: 0,
    torch.int8: 4,
    torch.int16: 5,
    torch.int32: 6,
    torch.int64: 7,
    torch.uint8: 13,
    torch.uint16: 14,
    torch.uint32: 15,
    torch.uint64: 16,
    torch.float8_e4m3fn: 20,
    torch.float8_e5m2: 21,
    torch.float16: 24,
    torch.bfloat16: 25,
    torch.float32: 27,
    torch.float64: 28,
}
DTYPES = {code: dtype for dtype, code in TYPES.items()}

Argument: TypeAlias = torch.Tensor | torch.cuda.Stream | int | float
Allocate = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)


class Tensor(ctypes.Structure):
    _fields_ = [
        ("data", ctypes.c_void_p),
        ("type", ctypes.c_int32),
        ("rank", ctypes.c_int32),
        ("shape", ctypes.c_int64 * MAX_RANK),
    ]


class Value(ctypes.Union):
    _fields_ = [
        ("tensor", Tensor),
        ("integer", ctypes.c_int64),
        ("real", ctypes.c_double),
        ("stream", ctypes.c_void_p),
    ]


class Context(ctypes.Structure):
    _fields_ = [
        ("abi_version", ctypes.c_uint32),
        ("flags", ctypes.c_uint32),
        ("stream", ctypes.c_void_p),
        ("allocate", Allocate),
        ("release", ctypes.c_void_p),
        ("user", ctypes.c_void_p),
        ("error", ctypes.c_char * ERROR_BYTES),
    ]


class KernelInfo(ctypes.Structure):
    _fields_ = [
        ("name", ctypes.c_char_p),
        ("signature", ctypes.c_char_p),
        ("argument_count", ctypes.c_int32),
        ("call", ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.c_void_p] * 3)),
    ]


class LibraryInfo(ctypes.Structure):
    _fields_ = [
        ("abi_version", ctypes.c_uint32),
        ("backend", ctypes.c_char_p),
        ("arch", ctypes.c_char_p),
        ("kernel_count", ctypes.c_int32),
        ("kernels", ctypes.POINTER(KernelInfo)),
    ]


def is_float(type_name: str) -> bool:
    return type_name.startswith(("f", "bf", "tf"))


class Kernel:
    """One kernel. A call is queued on PyTorch's current stream, and does not wait."""

    def __init__(self, info: KernelInfo) -> None:
        self.signature: str = info.signature.decode()
        self._call = info.call
        # A signature reads "f32 [?] add(f32 [N] x, s32 count)".
        head, _, parameters = self.signature.removesuffix(")").partition("(")
        self._result = head.rpartition(" ")[0]
        self._kinds: list[str] = []
        while parameters:
            kind, _, parameters = parameters.partition(" ")
            if parameters.startswith("["):
                kind, parameters = "tensor", parameters.partition("]")[2]
            self._kinds.append(kind)
            parameters = parameters.partition(", ")[2]

    def __call__(self, *arguments: Argument) -> torch.Tensor | int | float | None:
        if len(arguments) != len(self._kinds):
            raise TypeError(f"{self.signature} takes {len(self._kinds)} arguments")
        values = (Value * len(arguments))()
        for value, kind, argument in zip(values, self._kinds, arguments):
            self._describe(value, kind, argument)
        # PyTorch's allocator is ordered by the stream, so dropping a tensor is its release.
        tensors = {a.data_ptr(): a for a in arguments if isinstance(a, torch.Tensor)}
        failures: list[BaseException] = []

        def allocate(_user: int, size: int) -> int:
            try:
                block = torch.empty(size, dtype=torch.uint8, device="cuda")
            except BaseException as error:  # ctypes would drop it, and return any address
                failures.append(error)
                return 0
            tensors[block.data_ptr()] = block
            return int(block.data_ptr())

        stream = torch.cuda.current_stream().cuda_stream
        context = Context(ABI_VERSION, 0, stream, Allocate(allocate))
        result = Value()
        if self._call(ctypes.byref(context), values, ctypes.byref(result)) != 0:
            raise failures[0] if failures else RuntimeError(context.error.decode(errors="replace"))
        if "[" in self._result:
            returned = result.tensor
            return tensors[returned.data].view(DTYPES[returned.type]).view(returned.shape[: returned.rank])
        if self._result == "void":
            return None
        return float(result.real) if is_float(self._result) else int(result.integer)

    def _describe(self, value: Value, kind: str, argument: Argument) -> None:
        if kind == "tensor" and isinstance(argument, torch.Tensor):
            if not argument.is_cuda or not argument.is_contiguous() or argument.dim() > MAX_RANK:
                raise ValueError(f"{self.signature} takes contiguous tensors on the GPU")
            if argument.device.index != torch.cuda.current_device():
                raise ValueError(f"{self.signature} takes tensors on the current GPU")
            shape = (ctypes.c_int64 * MAX_RANK)(*argument.shape)
            value.tensor = Tensor(argument.data_ptr(), TYPES[argument.dtype], argument.dim(), shape)
        elif kind == "stream" and isinstance(argument, torch.cuda.Stream):
            value.stream = argument.cuda_stream
        elif is_float(kind) and isinstance(argument, int | float):
            value.real = argument
        elif kind not in ("tensor", "stream") and isinstance(argument, int):
            value.integer = argument
        else:
            raise TypeError(f"{self.signature} cannot take a {type(argument).__name__} as a {kind}")


def load(path: str | Path) -> dict[str, Kernel]:
    """The kernels of a library, by name."""
    library = ctypes.CDLL(str(Path(path).resolve()))
    library.croq_library.restype = ctypes.POINTER(LibraryInfo)
    info = library.croq_library().contents
    if info.abi_version != ABI_VERSION:
        raise RuntimeError(f"{path} has version {info.abi_version} of the ABI, not {ABI_VERSION}")
    return {kernel.name.decode(): Kernel(kernel) for kernel in info.kernels[: info.kernel_count]}
