#!/usr/bin/env python3
"""Usage: check-layers.py SRC_DIR

Refuses an include that points up the layers, and any path of includes from signal-safe code to
what the mutex guards.
"""

import re
import sys
from pathlib import Path

CORE = ["base", "read", "runtime", "reclaim", "diagnostics", "api"]
MAY_INCLUDE = {folder: CORE[: i + 1] for i, folder in enumerate(CORE)} | {
    "sampler": ["base", "sampler"],
    "jvmti": ["base", "jvmti"],
    "hotspot": ["base", "jvmti", "hotspot"],
    "embed": ["embed"],
}
SIGNAL_SAFE = """read/* sampler/* runtime/unloads.* base/doorbell.* base/process.* api/status.c
    diagnostics/describe.c diagnostics/locate.c diagnostics/registers.c diagnostics/tags.c
    diagnostics/text.c hotspot/x86_64/* hotspot/code.* hotspot/method.* hotspot/unwind.c
    hotspot/walk.*""".split()
# Every struct that the mutex guards is in one of these, or in a header that includes one.
GUARDED = {"base/accounts.h", "base/lock.h", "base/list.h"}


def includes(source: Path, name: str) -> list[str]:
    """The project's own headers that a file includes, as paths from `source`."""
    path = source / name
    headers = re.findall(r'^#\s*include\s*["<](.*)[">]', path.read_text(), re.MULTILINE)
    candidates = [folder / header for header in headers for folder in (path.parent, source)]
    return [str(each.resolve().relative_to(source.resolve())) for each in candidates if each.exists()]


def reached_from(source: Path, name: str) -> set[str]:
    reached: set[str] = set()
    pending = [name]
    while pending:
        for header in set(includes(source, pending.pop())) - reached:
            reached.add(header)
            pending.append(header)
    return reached


def complaints(source: Path, path: Path) -> list[str]:
    name = path.relative_to(source)
    allowed = MAY_INCLUDE.get(name.parts[0], [])
    found = [
        f"{path}: includes {header}, which is not in a layer below it"
        for header in includes(source, str(name))
        if header.split("/")[0] not in allowed
    ]
    if any(name.match(pattern) for pattern in SIGNAL_SAFE):
        guarded = reached_from(source, str(name)) & GUARDED
        found += [f"{path}: is signal-safe, but reaches {header}" for header in sorted(guarded)]
    return found


def main(source: Path) -> int:
    found = [line for path in sorted(source.rglob("*.[ch]")) for line in complaints(source, path)]
    print(*found, sep="\n", end="\n" if found else "", file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
