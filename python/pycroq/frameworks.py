"""What DLPack leaves to each array library: its allocator, its types and its current stream."""

import functools
import importlib
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .errors import ElementTypeError, UsageError

# In the order of `croq_type`, each with the name of the dtype that holds it.
DTYPES = {
    "bool": "bool",
    **{f"s{bits}": f"int{max(bits, 8)}" for bits in (2, 4, 6, 8, 16, 32, 64)},
    "bin1": "uint8",
    **{f"u{bits}": f"uint{max(bits, 8)}" for bits in (1, 2, 4, 6, 8, 16, 32, 64)},
    **dict.fromkeys(("f4_e2m1", "f6_e2m3", "f6_e3m2"), "uint8"),
    "f8_e4m3": "float8_e4m3fn",
    "f8_e5m2": "float8_e5m2",
    "f8_ue4m3": "uint8",
    "f8_ue8m0": "float8_e8m0fnu",
    "f16": "float16",
    "bf16": "bfloat16",
    "tf32": "float32",
    "f32": "float32",
    "f64": "float64",
}
DTYPE_NAMES = list(DTYPES.values())
CPU = -1


@dataclass(frozen=True)
class Access:
    """One library on one device."""

    gpu: int
    export: Callable[[Any], object]
    """Gives a DLPack capsule."""
    empty: Callable[[int, tuple[int, ...]], Any]
    """Makes a tensor of a `croq_type` and a shape."""
    stream: Callable[[], int] = int


def is_torch(tensor: object) -> bool:
    return "torch" in sys.modules and isinstance(tensor, sys.modules["torch"].Tensor)


def is_numpy(tensor: object) -> bool:
    return "numpy" in sys.modules and isinstance(tensor, sys.modules["numpy"].ndarray)


def codes_of(dtype_name: str) -> str:
    return "uint16" if dtype_name == "bfloat16" else "uint8"


def gpu_of(tensor: Any) -> int:
    """The number of its GPU, or `CPU`."""
    if is_torch(tensor):
        if not (tensor.is_cpu or tensor.is_cuda):
            raise UsageError(f"kernels run on the CPU or on a GPU, not on {tensor.device}")
        return int(tensor.get_device())
    kind, index = tensor.__dlpack_device__()
    return int(index) if kind == 2 else CPU


def export(tensor: Any, stream: int | None = None) -> object:
    if is_torch(tensor):
        return sys.modules["torch"].utils.dlpack.to_dlpack(tensor)
    if is_numpy(tensor) and (tensor.dtype.name == "bool" or tensor.dtype.name.startswith(("bfloat", "float8"))):
        tensor = tensor.view(codes_of(tensor.dtype.name))
    try:
        return tensor.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # from before DLPack 1
        return tensor.__dlpack__(stream=stream)


def checked(tensor: Any, type_name: str, written: bool, what: str) -> Any:
    """The tensor, or a copy that can be exported. It catches what a capsule would not show."""
    if not hasattr(tensor, "__dlpack__"):
        raise TypeError(f"{what} must be a tensor, not {type(tensor).__name__}")
    if written and type(tensor).__module__.startswith("jax"):
        raise UsageError(f"{what} is written, and JAX's arrays are read-only")
    if not is_numpy(tensor):
        return tensor
    name = DTYPES[type_name]
    has_codes = name.startswith(("bfloat", "float8")) and tensor.dtype.name == codes_of(name)
    if not tensor.dtype.isnative or not (tensor.dtype.name == name or has_codes):
        raise ElementTypeError(f"{what} must hold {type_name}, which is {name}, not {tensor.dtype}")
    if written and not tensor.flags.writeable:
        raise UsageError(f"{what} is written, and is read-only")
    return tensor if written or (tensor.flags.writeable and tensor.flags.aligned) else tensor.copy()


def numpy_empty(code: int, shape: tuple[int, ...]) -> Any:
    """The types that NumPy lacks are those of `ml_dtypes` if that is in use, or else their codes."""
    numpy, name = importlib.import_module("numpy"), DTYPE_NAMES[code]
    if name.startswith(("bfloat", "float8")):
        return numpy.empty(shape, getattr(sys.modules.get("ml_dtypes"), name, codes_of(name)))
    return numpy.empty(shape, name)


def torch_dtype(name: str) -> Any:
    torch = sys.modules["torch"]
    return getattr(torch, name, torch.uint8)


def torch_access(gpu: int) -> Access:
    torch = sys.modules["torch"]
    # A tensor's own `new_empty` has no keywords to parse.
    makers: dict[int, Callable[[tuple[int, ...]], Any]] = {}

    def empty(code: int, shape: tuple[int, ...]) -> Any:
        if code not in makers:
            device = "cpu" if gpu == CPU else f"cuda:{gpu}"
            makers[code] = torch.empty(0, dtype=torch_dtype(DTYPE_NAMES[code]), device=device).new_empty
        return makers[code](shape)

    if gpu == CPU:
        return Access(gpu, export, empty)
    # The public `current_stream` makes an object, which takes as long as the launch.
    return Access(gpu, torch.utils.dlpack.to_dlpack, empty, functools.partial(torch._C._cuda_getCurrentRawStream, gpu))


def cupy_access(gpu: int) -> Access:
    cupy = sys.modules["cupy"]

    def empty(code: int, shape: tuple[int, ...]) -> Any:
        name = DTYPE_NAMES[code]
        with cupy.cuda.Device(gpu):
            return cupy.empty(shape, codes_of(name) if name.startswith(("bfloat", "float8")) else name)

    # DLPack's stream -1 asks for no synchronisation.
    return Access(gpu, functools.partial(export, stream=-1), empty, lambda: int(cupy.cuda.get_current_stream(gpu).ptr))


def access_to(tensor: Any) -> Access:
    gpu = gpu_of(tensor)
    if is_torch(tensor):
        return torch_access(gpu)
    if gpu == CPU:
        return Access(CPU, export, numpy_empty)
    if type(tensor).__module__.startswith("cupy"):
        return cupy_access(gpu)
    raise UsageError(f"the stream of a {type(tensor).__name__} is not known; pass it through `torch.from_dlpack`")
