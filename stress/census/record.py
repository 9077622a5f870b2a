"""Reads what record.c has written."""

import struct
from bisect import bisect_right
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple


class Kind(IntEnum):
    """mid_frame_kind"""

    INTERPRETED = 1
    C1 = 2
    C2 = 3
    INLINED = 4
    NATIVE = 5
    STUB = 6


class Ending(IntEnum):
    """mid_hotspot_outcome"""

    WHOLE = 0
    CUT_AT_CAPACITY = 1
    CUT_AT_CONTINUATION = 2
    NOT_JAVA_THREAD = 3
    NO_JAVA_FRAME = 4
    DEOPTIMIZING = 5
    NOT_WALKABLE = 6


class Frame(NamedTuple):
    class_name: str
    name: str
    location: int
    code: bytes  # the first bytes of the instruction there; empty if JVMTI does not have them
    kind: Kind

    @property
    def method(self) -> str:
        return f"{self.class_name}.{self.name}"

    def __str__(self) -> str:
        return f"{self.method}@{self.location}({self.kind.name.lower()})"


class Stack(NamedTuple):
    frames: tuple[Frame, ...]  # root first, without a stub
    carrier_count: int


class Sample(NamedTuple):
    workload: int
    is_step: bool
    pc: int
    ending: Ending
    stack: int  # a key of Record.stacks, or 0
    previous_pc: int
    previous: int  # the stack at the instruction before, or 0
    times: int


class Code(NamedTuple):
    start: int
    name: str
    instructions: bytes = b""  # as they were generated; none for a library


# The bytes that follow each tag of a constant pool. A text has its own length.
CONSTANT_SIZES = {3: 4, 4: 4, 5: 8, 6: 8, 7: 2, 8: 2, 9: 4, 10: 4, 11: 4, 12: 4, 15: 3, 16: 2, 17: 4, 18: 4}
TEXT, LONG, DOUBLE = 1, 5, 6


class Pool:
    """A class's constant pool, as in a class file."""

    def __init__(self, data: bytes) -> None:
        self.entries = [b""]
        at = 0
        while at < len(data):
            tag = data[at]
            size = 2 + int.from_bytes(data[at + 1 : at + 3], "big") if tag == TEXT else CONSTANT_SIZES[tag]
            self.entries += [data[at + 1 : at + 1 + size]] * (2 if tag in (LONG, DOUBLE) else 1)
            at += 1 + size

    def method(self, index: int) -> tuple[str, str]:
        """The class and the name."""
        of_class, name_and_type = struct.unpack(">HH", self.entries[index])
        return self.first_text(of_class), self.first_text(name_and_type)

    def first_text(self, index: int) -> str:
        return self.entries[int.from_bytes(self.entries[index][:2], "big")][2:].decode(errors="replace")


@dataclass
class Record:
    samples: list[Sample] = field(default_factory=list)
    stacks: dict[int, Stack] = field(default_factory=dict)
    pools: dict[str, Pool] = field(default_factory=dict)
    stubs: list[Code] = field(default_factory=list)  # sorted, as is the next
    compiled: list[Code] = field(default_factory=list)
    libraries: dict[int, Code] = field(default_factory=dict)  # by pc

    def stub_at(self, pc: int) -> Code | None:
        return innermost(self.stubs, pc)

    def code_at(self, pc: int) -> Code:
        return self.libraries.get(pc) or innermost(self.compiled, pc) or self.stub_at(pc) or Code(0, "unknown")


def innermost(codes: list[Code], pc: int) -> Code | None:
    """A blob may hold several hundred stubs."""
    end = bisect_right(codes, pc, key=lambda code: code.start)
    nearest = reversed(codes[max(0, end - 600) : end])
    return next((code for code in nearest if pc - code.start < len(code.instructions)), None)


def read_record(path: Path) -> Record:
    record = Record()
    frames: dict[str, tuple[str, str, int, bytes]] = {}
    for line in path.read_text(errors="replace").splitlines():
        sort, *cells = line.split("\t")
        if sort == "stub":
            record.stubs.append(Code(int(cells[0], 16), cells[1], bytes.fromhex(cells[2])))
        elif sort == "compiled":
            record.compiled.append(Code(int(cells[0], 16), f"compiled {cells[1]}", bytes.fromhex(cells[2])))
        elif sort == "pool":
            record.pools[cells[0]] = Pool(bytes.fromhex(cells[1]))
        elif sort == "frame":
            frames[cells[0]] = (cells[1], cells[2], int(cells[3]), bytes.fromhex(cells[4]))
        elif sort == "stack" and int(cells[0]) not in record.stacks:
            parts = (cell.split() for cell in reversed(cells[2:]))
            found = [Frame(*frames[number], Kind(int(kind))) for number, kind in parts]
            record.stacks[int(cells[0])] = Stack(tuple(each for each in found if each.kind != Kind.STUB), int(cells[1]))
        elif sort == "sample":
            workload, is_step, pc, ending, *rest = map(int, cells[:8])
            record.samples.append(Sample(workload, bool(is_step), pc, Ending(ending), *rest))
            if cells[8]:
                record.libraries[pc] = Code(int(cells[9]), cells[8])
    for codes in record.stubs, record.compiled:
        codes.sort(key=lambda code: (code.start, -len(code.instructions)))
    return record
