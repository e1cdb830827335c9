"""Kernels as callables."""

import importlib
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from . import _native, frameworks
from .errors import CompileError, KernelError, KernelWarning, UsageError
from .frameworks import CPU, Access
from .report import parse_report


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Literal["tensor", "scalar", "stream"]
    type: str = ""
    shape: Sequence[str] = ()
    """The extents as they are declared."""
    written: bool = False


class Kernel:
    """One `__co__` function. Where its first tensor lies decides how a call runs."""

    def __init__(self, program: object, place: int, described: dict[str, Any], compiles_for_cpu: bool) -> None:
        self.name: str = described["name"]
        self.signature: str = described["signature"]
        self.parameters = [Parameter(**one) for one in described["parameters"]]
        self._result: dict[str, Any] | None = described.get("result")
        self._program, self._place, self._compiles_for_cpu = program, place, compiles_for_cpu
        self._tensors = [nth for nth, one in enumerate(self.parameters) if one.kind == "tensor"]
        self._written = [nth for nth in self._tensors if self.parameters[nth].written]
        self._streams = [nth for nth, one in enumerate(self.parameters) if one.kind == "stream"]
        self._compiled: dict[tuple[bool, int], Callable[..., Any]] = {}
        # For calls that need nothing but the launch, by the GPU's number.
        self._direct: dict[int, Callable[..., Any]] = {}
        self._op: Any = None
        # An op cannot be registered while `torch.compile` traces a call.
        self._torch: Any = sys.modules.get("torch")
        if self._torch is not None:
            self._op = self.op

    def __repr__(self) -> str:
        return f"<kernel {self.signature}>"

    @property
    def op(self) -> Any:
        """The kernel as a PyTorch custom op. Under `torch.compile`, a plain call becomes a call of it."""
        if self._op is None:
            self._torch = importlib.import_module("torch")
            self._op = self.register(None)
        return self._op

    def register(self, name: str | None) -> Any:
        """Makes it the op of a name such as "mine::softmax", which `torch.ops.mine.softmax` then is."""
        return importlib.import_module(".torch_ops", __package__).register(self, name)

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        if named or len(arguments) != len(self.parameters):
            arguments = self._bind(arguments, named)
        torch = self._torch
        if torch is not None and self._tensors:
            first = arguments[self._tensors[0]]
            if torch.compiler.is_dynamo_compiling():
                return self._call_op(arguments)
            if type(first) is torch.Tensor or type(first) is torch.nn.Parameter:
                return self._run_on_torch(*arguments)
            if isinstance(first, torch.Tensor):
                return self._call_op(arguments)
        return self._run(arguments)

    def _bind(self, arguments: tuple[Any, ...], named: dict[str, Any]) -> tuple[Any, ...]:
        rest = self.parameters[len(arguments) :]
        wanted = [one.name for one in rest if one.kind != "stream" or one.name in named]
        if len(arguments) > len(self.parameters) or sorted(wanted) != sorted(named):
            given = f"{len(arguments)} by position" + (f" and {', '.join(named)}" if named else "")
            raise TypeError(f"{self.signature} needs one argument for each parameter, and got {given}")
        return arguments + tuple(named.get(one.name) for one in rest)

    def _call_op(self, arguments: tuple[Any, ...]) -> Any:
        result = self._op(*[one for nth, one in enumerate(arguments) if nth not in self._streams])
        return result.item() if self._result is not None and not self._result["shape"] else result

    def _run_on_torch(self, *arguments: Any) -> Any:
        launch = self._direct.get(arguments[self._tensors[0]].get_device())
        if launch is None:
            return self._run(arguments)
        try:
            result = launch(*arguments)
        except Exception:
            self._checked(arguments)
            raise
        if self._written:
            self._torch._C._increment_version([arguments[nth] for nth in self._written])
        return result

    def _checked(self, arguments: tuple[Any, ...]) -> list[Any]:
        values = list(arguments)
        for nth in self._tensors:
            one = self.parameters[nth]
            what = f"argument `{one.name}` of `{self.name}`"
            values[nth] = frameworks.checked(values[nth], one.type, one.written, what)
            if frameworks.gpu_of(values[nth]) != frameworks.gpu_of(values[self._tensors[0]]):
                first = self.parameters[self._tensors[0]].name
                raise UsageError(f"{what} is on another device than `{first}`") from None
        return values

    def _run(self, arguments: tuple[Any, ...]) -> Any:
        values = self._checked(arguments)
        if self._tensors:
            access = frameworks.access_to(values[self._tensors[0]])
        else:
            access = Access(CPU, frameworks.export, frameworks.numpy_empty)
        for nth in self._streams:
            stream = access.stream() if values[nth] is None else values[nth]
            values[nth] = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
        if access.gpu == CPU and not self._compiles_for_cpu:
            result = self._interpret(access, values)
        else:
            result = self._compile(access, bool(self._tensors) and frameworks.is_torch(values[self._tensors[0]]))(*values)
        # Autograd must know that these have changed.
        for nth in self._written:
            if frameworks.is_torch(values[nth]):
                sys.modules["torch"].autograd.graph.increment_version(values[nth])
        return result

    def _interpret(self, access: Access, values: list[Any]) -> Any:
        result, text, printed = _native.interpret(self._program, self._place, access, *values)
        print(printed, end="")
        report = parse_report(text)
        if not report.ok:
            raise KernelError(report.text, report.findings)
        for finding in report.findings:
            if finding.severity == "warning":
                warnings.warn(str(finding), KernelWarning, stacklevel=4)
        return result

    def _compile(self, access: Access, for_torch: bool) -> Callable[..., Any]:
        if (for_torch, access.gpu) not in self._compiled:
            launch = _native.compile(self._program, self._place, access)
            if isinstance(launch, str):
                report = parse_report(launch)
                raise CompileError(report.text, report.findings)
            self._compiled[for_torch, access.gpu] = launch
            if for_torch and not self._streams:
                self._torch = sys.modules["torch"]
                self._op = self.op
                self._direct[access.gpu] = launch
        return self._compiled[for_torch, access.gpu]


class Kernels:
    """The kernels of one file, as attributes or by name."""

    def __init__(self, path: str, kernels: list[Kernel]) -> None:
        self.__path = path
        self.__kernels = {kernel.name: kernel for kernel in kernels}
        self.__dict__.update(self.__kernels)

    def __getattr__(self, name: str) -> Kernel:
        if name.startswith("_"):
            raise AttributeError(name)
        raise AttributeError(f"{self.__path} has no kernel `{name}`; it has {', '.join(self.__kernels)}")

    def __getitem__(self, name: str) -> Kernel:
        return self.__kernels[name]

    def __iter__(self) -> Iterator[Kernel]:
        return iter(self.__kernels.values())

    def __len__(self) -> int:
        return len(self.__kernels)

    def __repr__(self) -> str:
        return f"<kernels of {self.__path}: {', '.join(self.__kernels)}>"
