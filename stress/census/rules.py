"""What makes a stack wrong. No rule asks the walker: they rest on the bytecodes, and on how calls nest."""

import re
from itertools import pairwise

from record import Frame, Kind, Record, Stack

Frames = tuple[Frame, ...]

CALLS = range(0xB6, 0xBA)  # invokevirtual to invokeinterface
INVOKEDYNAMIC = 0xBA
ROOTS = {"census/Census.main", "java/lang/Thread.run", "java/util/concurrent/ForkJoinWorkerThread.run"}
INVOKE = "java/lang/invoke/"
# What the JVM itself may call at any bytecode, to link it or to throw.
UPCALLS = re.compile(
    r".*\.<clinit>|.*(Exception|Error)\.<init>|java/lang/invoke/MethodHandleNatives\..*"
    r"|java/lang/ClassLoader\.(loadClass|checkPackageAccess|addClass|findNative)|java/lang/ref/Finalizer\.register"
)
ENTER = "jdk/internal/vm/Continuation.enterSpecial"
SWITCHING = re.compile(r"libjvm|doYield|(?i:^cont[ _])")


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
    outermost = next((i for i, frame in enumerate(frames) if frame.method == ENTER), -1)
    if is_whole and stack.carrier_count != outermost + 1:
        return f"the carrier has {outermost + 1} frames, not {stack.carrier_count}"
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


def is_start_of(shorter: Frames, longer: Frames) -> bool:
    callers, top = split_top(shorter)
    return longer[: len(callers)] == callers and [each.method for each in longer[len(callers) :][:1]] == [top[0].method]


def is_switch(before: Stack, after: Stack, codes: tuple[str, str]) -> bool:
    """Where a continuation is frozen or thawed, many of its frames come or go at once."""
    shorter, longer = sorted((before.frames, after.frames), key=len)
    is_there = shorter[-1].method == ENTER or any(map(SWITCHING.search, codes))
    return is_there and before.carrier_count + after.carrier_count > 0 and is_start_of(shorter, longer)


def fault_of_step(before: Stack, after: Stack, codes: tuple[str, str]) -> str | None:
    """One instruction makes or ends at most one frame, and a new frame starts at its method's start.

    `codes` names the blob or the library before the instruction, and after it.
    """
    old, new = before.frames, after.frames
    if is_same_activation(old, new) or is_same_activation(split_top(old)[0], new) or is_switch(before, after, codes):
        return None
    callers, top = split_top(new)
    if not is_same_activation(old, callers):
        return "one instruction has changed the callers"
    enters_loop = codes[0] == "Interpreter" and codes[1].startswith("compiled")  # by OSR
    return None if len(top) == 1 and (top[0].location <= 0 or enters_loop) else f"{top[0]} has come from nowhere"
