"""Checks collapsed stacks against a program's call graph, which allows only certain stacks."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise

from frames import is_gap, java_method
from judge import Stack, Verdicts


@dataclass
class CallGraph:
    """Methods are named as in `generated/Program.main`."""

    root: str
    # For each method, what each of its lines may call. A callee without an entry is opaque:
    # it may call anything but those of the program's own methods that have one.
    calls: dict[str, dict[int, set[str]]] = field(default_factory=dict)

    def owns(self, method: str) -> bool:
        """Is it in the program's package? Other stacks may be those of other threads."""
        return method.partition("/")[0] == self.root.partition("/")[0]

    def callees(self, method: str) -> set[str]:
        return set().union(*self.calls.get(method, {}).values())

    def may_call(self, caller: str, callee: str) -> bool:
        if caller in self.calls:
            return callee in self.callees(caller)
        return not (callee in self.calls and self.owns(callee))

    def may_reach(self, caller: str, callee: str) -> bool:
        """Through any number of calls."""
        reached: set[str] = set()
        newest = {caller}
        while newest:
            if any(self.may_call(method, callee) for method in newest):
                return True
            reached |= newest
            newest = set().union(*map(self.callees, newest)) - reached
        return False


@dataclass(frozen=True)
class Frame:
    method: str
    line: int  # 0 if none is given
    follows_gap: bool


def java_frames(frames: list[str]) -> tuple[list[Frame], bool]:
    """Also says whether a gap follows the last of them."""
    found = []
    follows_gap = False
    for frame in frames:
        if method := java_method(frame):
            found.append(Frame(f"{method.klass}.{method.name}", method.line, follows_gap))
            follows_gap = False
        elif is_gap(frame):
            follows_gap = True
    return found, follows_gap


def fault_in_methods(frames: list[Frame], graph: CallGraph) -> str | None:
    first = frames[0]
    if first.method != graph.root:
        if not (first.follows_gap and graph.may_reach(graph.root, first.method)):
            return f"{first.method} is not the root"
    for caller, callee in pairwise(frames):
        is_legal = graph.may_reach if callee.follows_gap else graph.may_call
        if not is_legal(caller.method, callee.method):
            return f"{caller.method} does not call {callee.method}"
    return None


def fault_in_lines(frames: list[Frame], graph: CallGraph) -> str | None:
    """The top frame may be at any line of its method: between safepoints a JIT is not exact."""
    for frame, callee in zip(frames, [*frames[1:], None]):
        lines = graph.calls.get(frame.method)
        if not lines or not frame.line:
            continue
        if frame.line not in lines:
            return f"{frame.method} has no line {frame.line}"
        if callee and not callee.follows_gap and callee.method not in lines[frame.line]:
            return f"{frame.method}:{frame.line} does not call {callee.method}"
    return None


def judge_by_graph(stacks: Iterable[Stack], graph: CallGraph) -> Verdicts:
    verdicts = Verdicts()
    for given, weight in stacks:
        frames, ends_in_gap = java_frames(given)
        if not any(graph.owns(frame.method) for frame in frames):
            continue
        method_fault = fault_in_methods(frames, graph)
        if fault := method_fault or fault_in_lines(frames, graph):
            verdicts.wrong += weight
            verdicts.wrong_lines += 0 if method_fault else weight
            verdicts.examples.append(f"{fault} in {';'.join(given)}")
        elif ends_in_gap or any(each.follows_gap and each.method != graph.root for each in frames):
            verdicts.lost += weight
        else:
            verdicts.right += weight
            if all(frame.line for frame in frames if graph.calls.get(frame.method)):
                verdicts.with_lines += weight
    return verdicts
