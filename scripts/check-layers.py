#!/usr/bin/env python3
"""Usage: check-layers.py SRC_DIR

Refuses an include that points up the layers, one that picks a CPU outside cpu.h, a circle of
modules in the JVM's code, and any path of includes from signal-safe code to what the mutex guards.
"""

import re
import sys
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

CORE = ["base", "read", "runtime", "reclaim", "diagnostics", "api"]
MAY_INCLUDE = {folder: CORE[: i + 1] for i, folder in enumerate(CORE)} | {
    "embed": ["embed"],
    "sampler": ["base", "sampler"],
    "samples": ["base", "samples"],
    "binding": ["base", "binding"],
    "native": ["base", "binding", "native"],
    "jvm/common": ["base", "jvm/common"],
    "jvm/jvmti": ["base", "binding", "jvm/common", "jvm/jvmti"],
    "jvm/hotspot": ["base", "binding", "jvm/common", "jvm/hotspot"],
    "jvm/profiler": ["base", "jvm/common", "jvm/profiler"],
}
CPU_FOLDERS = {"aarch64", "x86_64"}
PICKS_THE_CPU = "jvm/hotspot/cpu.h"
SIGNAL_SAFE = """read/* sampler/* runtime/unloads.* base/doorbell.* base/process.* api/status.c
    diagnostics/describe.c diagnostics/locate.c diagnostics/registers.c diagnostics/tags.c
    diagnostics/text.c hotspot/aarch64/* hotspot/x86_64/* hotspot/code.* hotspot/method.* hotspot/unwind.*
    hotspot/walk.* hotspot/frames.* hotspot/heap_frames.* hotspot/lookahead.* hotspot/references.*
    hotspot/top_frame.* hotspot/compiled_top.* hotspot/library_code.*
    hotspot/stubs.* hotspot/eh_frame.* samples/chunks.* samples/slots.* samples/stack.* samples/trie.*""".split()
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


def layer_of(name: str) -> str:
    return next((layer for layer in MAY_INCLUDE if name.startswith(f"{layer}/")), "")


def cpu_of(name: str) -> set[str]:
    return CPU_FOLDERS & set(Path(name).parts)


def complaints(source: Path, name: str) -> list[str]:
    found = []
    for header in includes(source, name):
        if layer_of(header) not in MAY_INCLUDE.get(layer_of(name), []):
            found.append(f"includes {header}, which is not in a layer below it")
        if cpu_of(header) - cpu_of(name) and name != PICKS_THE_CPU:
            found.append(f"includes {header}, but only {PICKS_THE_CPU} picks the CPU")
    if any(Path(name).match(pattern) for pattern in SIGNAL_SAFE):
        guarded = reached_from(source, name) & GUARDED
        found += [f"is signal-safe, but reaches {header}" for header in sorted(guarded)]
    return [f"{source / name}: {complaint}" for complaint in found]


def module_of(name: str) -> str:
    """A source and its header are one module, even if one of them is in a CPU's folder."""
    return f"{layer_of(name)}/{Path(name).stem}"


def circles(source: Path, names: list[str]) -> list[str]:
    order: TopologicalSorter[str] = TopologicalSorter()
    for name in names:
        order.add(module_of(name), *{*map(module_of, includes(source, name))} - {module_of(name)})
    try:
        order.prepare()
    except CycleError as error:
        return [f"these use each other in a circle: {', '.join(error.args[1])}"]
    return []


def main(source: Path) -> int:
    names = [str(path.relative_to(source)) for path in sorted(source.rglob("*.[ch]"))]
    found = [line for name in names for line in complaints(source, name)]
    found += circles(source, [name for name in names if name.startswith("jvm/")])
    print(*found, sep="\n", end="\n" if found else "", file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
