from collections.abc import Callable
from typing import Any

from .frameworks import Access

version: str

# Settings, reports and signatures are JSON. A kernel is given by its place among the signatures.

def verify(path: bytes, source: bytes | None, settings: bytes, /) -> str: ...
def load(path: bytes, source: bytes | None, settings: bytes, /) -> tuple[object, str, str]:
    """The program, its report and its kernels' signatures."""

def interpret(program: object, kernel: int, access: Access, /, *arguments: Any) -> tuple[Any, str, str]:
    """The result, the report and what was printed."""

def compile(program: object, kernel: int, access: Access, /) -> Callable[..., Any] | str:
    """The kernel, or the report of its errors."""
