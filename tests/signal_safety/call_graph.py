"""Walks machine code from a function, into the libraries that it calls, up to libc.

It follows instructions rather than symbols, because Debian's libck is stripped. Each CPU has a class
whose step(position) returns where an instruction may lead in its library, and what else it uses.
"""

from functools import cache
from pathlib import Path

from aarch64 import Aarch64
from library import Library
from x86_64 import X86_64

CPUS = {"AArch64": Aarch64, "Advanced Micro Devices X86-64": X86_64}

library_at = cache(Library)


@cache
def cpu_of(library):
    return CPUS[library.machine](library)


def libraries_of(path):
    """The library, and those that it needs apart from libc, in the dynamic linker's order."""
    libraries = [library_at(Path(path).resolve())]
    for library in libraries:
        libraries += [needed for needed in map(library_at, library.needed()) if needed not in libraries]
    return libraries


def reached_from(path, function, avoided=()):
    """Every (use, library, symbol): a libc function or a hazard, and the code that has it.

    The function need not be exported. The walk does not enter those whose names start as `avoided`.
    """
    libraries = libraries_of(path)
    first = libraries[0]
    pending = [(first, first.position_of[first.exports.get(function) or first.labels[function]])]
    seen, reached = set(), set()
    while pending:
        library, position = place = pending.pop()
        if place in seen or library.code[position].symbol.startswith(avoided):
            continue
        seen.add(place)
        targets, uses = cpu_of(library).step(position)
        pending += [(library, target) for target in targets]
        for use in uses:
            if home := next((other for other in libraries if use in other.exports), None):
                pending.append((home, home.position_of[home.exports[use]]))
            else:
                reached.add((use, library.name, library.code[position].symbol))
    return reached
