"""Makes each kernel of a `.co` file a test, which passes if `croq verify` does."""

# pytest need not be installed where this is checked.
# mypy: allow-subclassing-any

import fnmatch
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from . import _native
from .files import request, verify
from .report import parse_report


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("croq_files", "Patterns for the names of kernel files", type="args", default=["*.co"])
    parser.addini("croq_defines", "Macros for every kernel, as NAME=VALUE", type="args")
    parser.addini("croq_include_dirs", "Folders of headers", type="paths")
    parser.addini("croq_arch", "The architecture that kernels are verified for")
    group = parser.getgroup("croq")
    group.addoption("--croq-strict", action="store_true", help="Fail a kernel that has warnings")
    group.addoption("--croq-require-proof", action="store_true", help="Fail a kernel that is only tested")


def settings_of(config: pytest.Config) -> dict[str, Any]:
    defines = [one.partition("=") for one in config.getini("croq_defines")]
    return {
        "defines": {name: value if equals else None for name, equals, value in defines},
        "include_dirs": [str(folder) for folder in config.getini("croq_include_dirs")],
        "arch": config.getini("croq_arch") or None,
    }


class KernelTest(pytest.Item):
    def __init__(self, *, kernel: str | None, **others: Any) -> None:
        super().__init__(**others)
        self.kernel = kernel

    def runtest(self) -> None:
        report = verify(
            self.path,
            kernel=self.kernel,
            strict=self.config.getoption("croq_strict"),
            require_proof=self.config.getoption("croq_require_proof"),
            **settings_of(self.config),
        )
        if not report.ok:
            pytest.fail(str(report), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


class KernelFile(pytest.File):
    def collect(self) -> Iterator[KernelTest]:
        report = parse_report(_native.load(*request(self.path, None, allows_header=True, **settings_of(self.config)))[1])
        for kernel in report.kernels:
            yield KernelTest.from_parent(self, name=kernel.name, kernel=kernel.name)
        if not report.kernels and not report.ok:
            yield KernelTest.from_parent(self, name=self.path.name, kernel=None)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    is_kernel_file = any(fnmatch.fnmatch(file_path.name, one) for one in parent.config.getini("croq_files"))
    if not is_kernel_file or file_path.name.startswith("."):
        return None
    return KernelFile.from_parent(parent, path=file_path)
