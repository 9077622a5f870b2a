"""Checks collapsed stacks against the answers that they carry. See workloads/Answer.java."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

Stack = tuple[list[str], int]

# Agents differ in their separators and in what they append; none of that is judged.
FRAME = re.compile(
    r"(?P<klass>[\w$./]+?)(?:[./+](?:0x[0-9a-f]+|\d+))?(?:\.|::|#)(?P<method>[\w$<>]+)"
    r"(?:\(.*?\)[\w$./|\[]*?)?(?::(?P<line>-?\d+))?(?:_\[\w\])?"
)
PLACEHOLDER = re.compile(r"[\[<(].*|.*(unknown|stale|error).*|\?*|0x[0-9a-f]+", re.IGNORECASE)


@dataclass(frozen=True)
class Method:
    klass: str
    name: str
    line: int  # 0 if none is given


@dataclass
class Verdicts:
    """Sums of the weights of the stacks that could be judged."""

    right: int = 0
    lost: int = 0
    wrong: int = 0
    with_lines: int = 0  # the part of `right` that gave its line numbers
    wrong_lines: int = 0  # the part of `wrong` in which only a line is wrong
    examples: list[str] = field(default_factory=list)  # of wrong ones

    @property
    def lost_lines(self) -> int:
        """The part of `right` that lacks a line number."""
        return self.right - self.with_lines


def read_stacks(files: Iterable[Path]) -> Iterator[Stack]:
    """Frames, root first, and a weight. A line that ends in no number is not a stack."""
    for file in files:
        for line in file.read_bytes().decode(errors="replace").split("\n"):
            frames, _, weight = line.rstrip().rpartition(" ")
            if weight.isdecimal():
                yield frames.split(";"), int(weight)


def read_answers(stdout: str) -> dict[int, Method]:
    found = re.findall(r"^answer (\d+) (\S+) (\S+) (\d+)$", stdout, re.MULTILINE)
    return {int(number): Method(klass, name, int(line)) for number, klass, name, line in found}


def parse_frame(frame: str) -> Method | None:
    """None for a frame that admits to having no name, such as [unknown]."""
    match = FRAME.fullmatch(frame)
    if not match:
        return None if PLACEHOLDER.fullmatch(frame) else Method("", frame, 0)
    line = max(int(match["line"] or 0), 0)
    return Method(match["klass"].replace(".", "/"), match["method"], line)


def answer_step(frame: str) -> str:
    """The method of Answer that a frame is, or a dash."""
    method = parse_frame(frame) if "Answer" in frame else None
    return method.name if method and method.klass == "workloads/Answer" else "-"


def find_question(frames: list[str]) -> tuple[int, list[str]] | None:
    """The number that a stack spells, and the frames that it is about."""
    steps = [answer_step(frame) for frame in frames]
    try:
        begin = steps.index("begin")
        call = steps.index("call", begin)
        end = steps.index("end", call)
    except ValueError:
        return None
    bits = steps[begin + 1 : call]
    if steps[end + 1 : end + 2] != ["burn"] or not set(bits) <= {"zero", "one"}:
        return None
    number = sum(1 << place for place, bit in enumerate(bits) if bit == "one")
    return number, frames[call + 1 : end]


def is_frame_of(method: Method, answer: Method, name: str) -> bool:
    return (method.klass, method.name) == (answer.klass, name) and method.line in (0, answer.line)


def is_part_of_answer(named: list[Method], answer: Method) -> bool:
    """Are these run() and the answer's method, in that order, or some of them?"""
    expected = iter(["run", answer.name])
    return all(any(is_frame_of(method, answer, name) for name in expected) for method in named)


def judge(stacks: Iterable[Stack], answers: dict[int, Method]) -> Verdicts:
    verdicts = Verdicts()
    for frames, weight in stacks:
        question = find_question(frames)
        if not question:
            continue
        number, given = question
        answer = answers.get(number)
        named = [method for method in map(parse_frame, given) if method]
        if not answer or not is_part_of_answer(named, answer):
            verdicts.wrong += weight
            if answer and is_part_of_answer([replace(each, line=0) for each in named], answer):
                verdicts.wrong_lines += weight
            verdicts.examples.append(f"{';'.join(given)} for {answer}")
        elif len(named) < 2:
            verdicts.lost += weight
        else:
            verdicts.right += weight
            verdicts.with_lines += weight * all(method.line for method in named)
    return verdicts


def judge_hot_call(stacks: Iterable[Stack], caller: str, callee: str) -> Verdicts:
    """The caller has some time of its own. Its samples are wrong only if they outweigh the callee's."""
    verdicts = Verdicts()
    own = 0
    for frames, weight in stacks:
        methods = {f"{each.klass}.{each.name}": each for each in map(parse_frame, frames) if each}
        if caller in methods:
            verdicts.right += weight
            verdicts.with_lines += weight * (methods[caller].line > 0)
            own += weight * (callee not in methods)
    if own > verdicts.right / 2:
        verdicts.examples.append(f"{callee} has {1 - own / verdicts.right:.0%} of the samples in {caller}, not most")
        verdicts.right, verdicts.wrong = verdicts.right - own, own
        verdicts.with_lines = min(verdicts.with_lines, verdicts.right)
    return verdicts
