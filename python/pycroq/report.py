"""The JSON report of `croq verify` as objects."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal

Verdict = Literal["proved", "tested", "failed", "unknown"]


@dataclass(frozen=True)
class Related:
    """A second place that explains a finding, such as the other side of a race."""

    file: str
    line: int
    column: int
    message: str


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Literal["error", "warning", "note"]
    message: str
    file: str
    line: int
    column: int
    kernel: str
    hint: str
    related: list[Related]
    confirmed: bool
    """Whether a run showed it. That run had this `shape`, and `replay` repeats it."""
    shape: dict[str, int]
    replay: str
    text: str = field(repr=False)
    json: dict[str, Any] = field(repr=False)
    """Every field of the JSON report, such as `fixes` and `data`."""

    def __str__(self) -> str:
        return self.text.rstrip()


@dataclass(frozen=True)
class KernelReport:
    name: str
    properties: dict[str, Verdict]
    reasons: dict[str, str]
    """Why a property is not proved."""
    requires: list[str]
    """Inferred conditions under which the proofs hold."""
    assumes: list[str]


@dataclass(frozen=True)
class Report:
    path: str
    status: int
    """The exit status of the command: 0 passed, 1 failed, 3 incomplete."""
    findings: list[Finding]
    """Errors first, then warnings, then notes."""
    kernels: list[KernelReport]
    text: str = field(repr=False)

    @property
    def ok(self) -> bool:
        return self.status == 0

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return self.text.rstrip()


def parse_finding(entry: dict[str, Any], path: str) -> Finding:
    same = "code severity message line column kernel hint confirmed shape replay text".split()
    related = [Related(one.get("file", path), one["line"], one["column"], one["message"]) for one in entry["related"]]
    return Finding(**{name: entry[name] for name in same}, file=entry.get("file", path), related=related, json=entry)


def parse_report(text: str) -> Report:
    entry = json.loads(text)
    findings = [parse_finding(one, entry["path"]) for one in entry["findings"]]
    findings.sort(key=lambda finding: ("error", "warning", "note").index(finding.severity))
    kernels = [
        KernelReport(one["name"], one["properties"], one.get("reasons", {}), one["requires"], one.get("assumes", []))
        for one in entry["kernels"]
    ]
    return Report(entry["path"], entry["status"], findings, kernels, entry["text"])
