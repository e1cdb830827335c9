#!/usr/bin/env python3
"""Times `croq lsp` from an edit to its first findings. Usage: lsp_latency.py CROQ FILE...

Edits come further apart than the pause before a proof, so each also has to stop one.
"""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

EDITS = 20
REST_SECONDS = 0.4


def latencies(croq: str, path: Path) -> list[float]:
    server = subprocess.Popen([croq, "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def send(method: str, params: dict[str, Any], **more: int) -> None:
        assert server.stdin is not None
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        server.stdin.flush()

    def published_version() -> object:
        assert server.stdout is not None
        length = int(server.stdout.readline().split()[1])
        return json.loads(server.stdout.read(length + 2)).get("params", {}).get("version")

    text, uri = path.read_text(), path.resolve().as_uri()
    send("initialize", {"capabilities": {}}, id=1)
    send("textDocument/didOpen", {"textDocument": {"uri": uri, "version": 0, "text": text}})
    times = []
    for version in range(1, EDITS + 1):
        time.sleep(REST_SECONDS)
        change = {"textDocument": {"uri": uri, "version": version}, "contentChanges": [{"text": text + " " * version}]}
        start = time.perf_counter()
        send("textDocument/didChange", change)
        while published_version() != version:
            pass
        times.append(1000 * (time.perf_counter() - start))
    server.communicate()
    return times


if __name__ == "__main__":
    for name in sys.argv[2:]:
        measured = latencies(sys.argv[1], Path(name))
        print(f"{name}: median {statistics.median(measured):.1f} ms, worst {max(measured):.1f} ms")
