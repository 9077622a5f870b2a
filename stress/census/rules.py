"""What makes a stack wrong. No rule asks the walker: they rest on the bytecodes, and on how calls nest."""

import re
from itertools import pairwise

from record import Frame, Kind, Record, Stack

Frames = tuple[Frame, ...]

CALLS = range(0xB6, 0xBA)  # invokevirtual to invokeinterface
INVOKEDYNAMIC = 0xBA
ROOTS = {"census/Census.main", "java/util/concurrent/ForkJoinWorkerThread.run"}
INVOKE = "java/lang/invoke/"
# What the JVM itself may call at any bytecode, to link it or to throw.
UPCALLS = re.compile(
    r".*\.<clinit>|.*(Exception|Error)\.<init>|java/lang/invoke/MethodHandleNatives\..*"
    r"|java/lang/ClassLoader\.(loadClass|checkPackageAccess|addClass|findNative)"
)
ENTER = "jdk/internal/vm/Continuation.enterSpecial"
RUN = "jdk/internal/vm/Continuation.run"


def may_call(record: Record, caller: Frame, callee: Frame) -> bool:
    """Without bytecodes, as in a native method or a class that has been unloaded, anything may be."""
    if not caller.code or UPCALLS.fullmatch(callee.method):
        return True
    if caller.code[0] == INVOKEDYNAMIC:
        return callee.class_name.startswith(INVOKE)
    if caller.code[0] not in CALLS:
        return False
    class_name, name = record.pools[caller.class_name].method(int.from_bytes(caller.code[1:], "big"))
    if class_name in (f"{INVOKE}MethodHandle", f"{INVOKE}VarHandle"):
        return name.startswith("linkTo") or callee.class_name.startswith(INVOKE)
    return name == callee.name


def fault_of_stack(record: Record, stack: Stack, is_whole: bool) -> str | None:
    frames = stack.frames
    if is_whole and frames[0].method not in ROOTS:
        return f"{frames[0]} is not the thread's first frame"
    if frames[-1].code == b"" and frames[-1].kind != Kind.NATIVE and frames[-1].class_name in record.pools:
        return f"{frames[-1]} is not in the method"
    for caller, callee in pairwise(frames):
        if not may_call(record, caller, callee):
            return f"{caller} does not call {callee}"
    return None


def split_top(frames: Frames) -> tuple[Frames, Frames]:
    """The callers, and the top frame with all that is inlined into it."""
    top = max((i for i, frame in enumerate(frames) if frame.kind != Kind.INLINED), default=0)
    return frames[:top], frames[top:]


def is_same_activation(left: Frames, right: Frames) -> bool:
    """The top frame may be anywhere in its method. Its callers wait where they are."""
    (left_callers, left_top), (right_callers, right_top) = split_top(left), split_top(right)
    return left_callers == right_callers and [each.method for each in left_top[:1]] == [
        each.method for each in right_top[:1]
    ]


def is_switch(shorter: Frames, longer: Frames) -> bool:
    """All of a continuation's frames come or go at once."""
    callers, top = split_top(shorter)
    return longer[: len(callers)] == callers and (top[-1].method == ENTER or RUN in (each.method for each in top))


def fault_of_step(before: Frames, after: Frames) -> str | None:
    """One instruction makes or ends at most one frame, and a new frame starts at its method's start."""
    if is_same_activation(before, after) or is_same_activation(split_top(before)[0], after):
        return None
    if is_switch(before, after) or is_switch(after, before):
        return None
    callers, top = split_top(after)
    if not is_same_activation(before, callers):
        return "one instruction has changed the callers"
    return None if len(top) == 1 and top[0].location <= 0 else f"{top[0]} has come from nowhere"
