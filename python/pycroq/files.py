"""`verify` and `load`."""

import json
import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from . import _native
from .errors import CompileError, UsageError
from .kernels import Kernel, Kernels
from .report import Report, parse_report

Path: TypeAlias = str | os.PathLike[str]
Defines: TypeAlias = Mapping[str, str | int | float | None]


def text_of(value: object) -> str:
    return str(int(value)) if isinstance(value, bool) else str(value)


def listed(values: Path | Iterable[Path]) -> list[str]:
    return [os.fspath(one) for one in ([values] if isinstance(values, str | os.PathLike) else values)]


def request(
    path: Path | None, source: str | bytes | None, defines: Defines | None, **settings: Any
) -> tuple[bytes, bytes | None, bytes]:
    if path is None and source is None:
        raise TypeError("give the path of a file, or its text as `source`")
    for name in defines or {}:
        if not name.partition("(")[0].isidentifier():
            raise UsageError(f"{name!r} is not the name of a macro")
    settings["defines"] = [
        name if value is None else f"{name}={text_of(value)}" for name, value in (defines or {}).items()
    ]
    return (
        os.fsencode("<source>" if path is None else path),
        source.encode() if isinstance(source, str) else source,
        json.dumps({name: value for name, value in settings.items() if value is not None}).encode(),
    )


def verify(
    path: Path | None = None,
    *,
    source: str | bytes | None = None,
    defines: Defines | None = None,
    include_dirs: Path | Iterable[Path] = (),
    kernel: str | None = None,
    arch: str | None = None,
    shape: Mapping[str, int] | None = None,
    args: Mapping[str, int | float] | None = None,
    requires: str | Iterable[str] = (),
    ensures: str | Iterable[str] = (),
    against: Path | None = None,
    seed: int = 0,
    strict: bool = False,
    require_proof: bool = False,
    timeout: float | None = None,
) -> Report:
    """Does what `croq verify` does with the options of these names. Faults are findings, not exceptions.

    With `source`, a path only names the text and says where its headers are.
    """
    arguments = request(
        path,
        source,
        defines,
        include_dirs=listed(include_dirs),
        kernel=kernel,
        arch=arch,
        shape={name: int(value) for name, value in (shape or {}).items()},
        args={name: text_of(value) for name, value in (args or {}).items()},
        requires=listed(requires),
        ensures=listed(ensures),
        against=None if against is None else os.fspath(against),
        seed=seed,
        strict=strict,
        require_proof=require_proof,
        timeout=timeout,
    )
    return parse_report(_native.verify(*arguments))


def load(
    path: Path | None = None,
    *,
    source: str | bytes | None = None,
    defines: Defines | None = None,
    include_dirs: Path | Iterable[Path] = (),
    arch: str | None = None,
    fast_math: bool = False,
    fast_numerics: bool = False,
    seed: int = 0,
    timeout: float | None = None,
) -> Kernels:
    """The kernels of a file, as callables. Raises `CompileError` if one cannot be run.

    Without `arch`, each GPU gets code for its own architecture. With `arch="cpu"`, tensors on the
    CPU are compiled for too, and so are not checked.
    """
    arguments = request(
        None if path is None else os.path.abspath(path),
        source,
        defines,
        include_dirs=[os.path.abspath(folder) for folder in listed(include_dirs)],
        arch=arch,
        fast_math=fast_math,
        fast_numerics=fast_numerics,
        seed=seed,
        timeout=timeout,
    )
    program, text, signatures = _native.load(*arguments)
    report = parse_report(text)
    described = json.loads(signatures)
    if not described or len(described) < len(report.kernels):
        raise CompileError(report.text, report.findings)
    return Kernels(
        report.path, [Kernel(program, nth, one, compiles_for_cpu=arch == "cpu") for nth, one in enumerate(described)]
    )
