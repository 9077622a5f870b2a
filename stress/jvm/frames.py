"""Tells the Java frames of a collapsed stack from gaps and from what else agents put there."""

import re
from functools import cache

from judge import Method, parse_frame

NATIVE = re.compile(
    r"/.*|.*\.so[.\d]*"  # a library
    r"|.*_\[k\]"  # a function of the kernel
    r"|\w+@.*"  # one with a symbol version
    r"|\w+(\.(cold|part|isra|constprop|lto_priv|localalias|\d+))+"  # a compiler's clone of one
    r"|[^./]*::.*"  # a C++ name
)
QUALIFIED_NAME = re.compile(r"[^\[(<]+(\.|::|#).+")
ALLOCATED_TYPE = re.compile(r"(.*\[\]|([\w$]+\.)*[A-Z][\w$]*(\.0x[0-9a-f]+)?)_\[i\]")
THREAD_OR_VDSO = re.compile(r"\[(.* )?tid=\d+\]|\[vdso\]")
INEXACT_LEAF = "[somewhere_in "  # only inlined frames may be missing, as from any profiler's leaf
LINE = re.compile(r":(\d+)(?:_\[\w\])?$")


@cache
def java_method(frame: str) -> Method | None:
    """None for a gap, a thread's name, a stub, native code or an allocated type."""
    if not QUALIFIED_NAME.match(frame) or NATIVE.fullmatch(frame):
        return None
    if ALLOCATED_TYPE.fullmatch(frame):
        return None
    method = parse_frame(frame)
    if method and method.klass:
        return method
    # Other languages than Java allow almost any character in a name.
    line = LINE.search(frame)
    return Method("", frame, int(line[1]) if line else 0)


def is_gap(frame: str) -> bool:
    """Does it admit, as [truncated] does, that frames are missing here?"""
    if frame.startswith(INEXACT_LEAF):
        return False
    return frame.startswith("[") and not THREAD_OR_VDSO.fullmatch(frame)
