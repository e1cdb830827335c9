from collections.abc import Sequence

from .report import Finding


class Error(Exception):
    """Whatever Croq raises of its own."""


class UsageError(Error, ValueError):
    """A request that cannot be served, such as an unreadable file or an argument that does not fit."""


class ElementTypeError(UsageError, TypeError):
    """A tensor holds another type than its parameter. Nothing is converted."""


class DeviceError(Error, RuntimeError):
    """The GPU's driver is missing or has reported an error."""


class KernelError(Error):
    """A run showed a fault, or met something that is not modelled."""

    def __init__(self, text: str, findings: Sequence[Finding] = ()) -> None:
        super().__init__(text.rstrip())
        self.findings = list(findings)


class CompileError(KernelError):
    """A kernel breaks a rule of the language or the hardware, or a compiler failed."""


class KernelWarning(UserWarning):
    """A finding that does not stop a call."""
