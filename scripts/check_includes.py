#!/usr/bin/env python3
"""Fails on an include that breaks the layering. Usage: check_includes.py ROOT LIBRARIES.txt

LIBRARIES.txt is written by `croq_library` in cmake/Targets.cmake. A library's files may include
its own headers, and the public headers of the libraries that it links. Its public headers may
include only public headers, of itself and of the libraries that it links as PUBLIC.
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^">]+)[">]')
HEAVY = ("z3", "llvm/", "clang/", "boost/")


@dataclass
class Library:
    public_links: set[str]
    private_links: set[str]
    headers: set[str]


def read_libraries(manifest: Path) -> dict[str, Library]:
    libraries = {}
    for line in manifest.read_text(encoding="utf-8").splitlines():
        name, public, private, headers = line.split("|")
        libraries[name] = Library(
            public_links=set(re.findall(r"croq_(\w+)", public)),
            private_links=set(re.findall(r"croq_(\w+)", private)),
            headers={f"{name}/{header}" for header in headers.split(";") if header},
        )
    return libraries


def reachable(links: set[str], libraries: dict[str, Library]) -> set[str]:
    """The linked libraries, and those that they link as PUBLIC."""
    return links.union(*(reachable(libraries[link].public_links, libraries) for link in links))


def objection(source: str, header: str, libraries: dict[str, Library]) -> str | None:
    name, owner = source.split("/")[0], header.split("/")[0]
    library = libraries[name]
    is_public = source in library.headers
    if is_public and header.startswith(HEAVY):
        return "a public header must not include this library"
    if owner in ("tests", "bench"):
        return "it belongs to no library"
    if owner not in libraries or (owner == name and not is_public):
        return None
    links = library.public_links | (set() if is_public else library.private_links)
    if owner != name and owner not in reachable(links, libraries):
        return f"{name} does not link {owner}" + (" as PUBLIC" if is_public else "")
    if header not in libraries[owner].headers:
        return f"it is private to {owner}"
    return None


def wrong_includes(root: Path, libraries: dict[str, Library]) -> Iterator[str]:
    for name in sorted(libraries):
        for path in sorted([*(root / name).rglob("*.h"), *(root / name).rglob("*.cpp")]):
            source = path.relative_to(root).as_posix()
            for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
                if (match := INCLUDE.match(line)) and (why := objection(source, match[1], libraries)):
                    yield f"{source}:{number}: error: cannot include {match[1]}: {why}"


def main() -> int:
    root, manifest = map(Path, sys.argv[1:])
    errors = list(wrong_includes(root, read_libraries(manifest)))
    for error in errors:
        print(error)
    return 1 if errors else 0


if __name__ == "__main__":
    sys.exit(main())
