"""Verifies CroqTile kernels, and calls them on NumPy, PyTorch and CuPy tensors."""

from ._native import version as __version__
from .errors import CompileError, DeviceError, ElementTypeError, Error, KernelError, KernelWarning, UsageError
from .files import load, verify
from .kernels import Kernel, Kernels, Parameter
from .report import Finding, KernelReport, Related, Report

__all__ = [
    "CompileError",
    "DeviceError",
    "ElementTypeError",
    "Error",
    "Finding",
    "Kernel",
    "KernelError",
    "KernelReport",
    "KernelWarning",
    "Kernels",
    "Parameter",
    "Related",
    "Report",
    "UsageError",
    "__version__",
    "load",
    "verify",
]
