import signal
import subprocess
import sys

import pytest

import pycroq

LONG = "__co__ void k(global s32 [N] x) { parallel b by N : block { foreach i in [1000000] { x.at(b) = x.at(b) ^ i; } } }"


def test_a_race_is_a_finding(corpus):
    report = pycroq.verify(corpus / "faults/missing_barrier_bad.co")
    assert not report.ok and report.status == 1
    assert report.kernels[0].properties["race"] == "failed"
    race = report.findings[0]
    assert (race.code, race.line, race.related[0].line, race.confirmed) == ("race-threads", 14, 16, True)
    assert "line.at(t) = value" in str(race) and str(race) in str(report)


def test_defines_and_clauses_reach_a_text():
    source = "__co__ void k(global f32 [8] x) { parallel t by T { x.at(t) = 1.0f; } }"
    assert pycroq.verify(source=source, defines={"T": 8}, ensures="x[i] == 1").kernels[0].properties["value"] == "proved"
    assert not pycroq.verify(source=source, defines={"T": 8}, ensures="x[i] == 2").ok
    assert not pycroq.verify(source=source, defines={"T": 9}).ok


def test_strict_fails_on_a_warning(corpus):
    path = corpus / "faults/floored_grid_bad.co"
    assert pycroq.verify(path).ok and not pycroq.verify(path, strict=True).ok


def test_bad_requests_name_their_cause(path, tmp_path):
    with pytest.raises(pycroq.UsageError, match="missing.co"):
        pycroq.verify(tmp_path / "missing.co")
    with pytest.raises(pycroq.UsageError, match="sm_90a"):
        pycroq.verify(path, arch="sm_1")
    with pytest.raises(pycroq.CompileError, match="`y` is not declared") as raised:
        pycroq.load(source="__co__ void k(global f32 [8] x) { parallel t by 8 { x.at(t) = y; } }")
    assert raised.value.findings[0].code == "unknown-name"
    with pytest.raises(AttributeError, match="it has add, axpy"):
        pycroq.load(path).mul


def test_an_interrupt_stops_a_run():
    script = f"""
import numpy, pycroq, signal
kernel = pycroq.load(source={LONG!r}).k
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.2)
kernel(numpy.zeros(1000000, "int32"))"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=300).returncode == -signal.SIGINT


def test_the_plugin_makes_a_test_of_each_kernel(pytester, corpus):
    for name in ("missing_barrier", "missing_barrier_bad", "floored_grid_bad"):
        pytester.makefile(".co", **{name: (corpus / f"faults/{name}.co").read_text()})
    pytester.makefile(".co", broken="__co__ void k( {", sizes="#define WIDE 64")
    result = pytester.runpytest()
    result.assert_outcomes(passed=2, failed=2)
    result.stdout.fnmatch_lines(["*[[]race-threads[]]", "FAILED missing_barrier_bad.co::rotate_rows*"])
    pytester.runpytest("--croq-strict").assert_outcomes(passed=1, failed=3)
