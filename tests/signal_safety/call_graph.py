"""Walks x86-64 machine code from a function, into the libraries that it calls, up to libc.

It follows instructions rather than symbols, because Debian's libck is stripped.
"""

import re
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

INDIRECT_CALL = "an indirect call"
THREAD_LOCAL = "thread-local storage"
LAZY_BINDING = "lazy binding"

STACK_CANARY = "%fs:0x28"
PREFIXES = re.compile(r"^(addr32|bnd|notrack|repz?|data16|rex\.W|cs) +")


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@dataclass
class Instruction:
    text: str
    symbol: str
    starts_symbol: bool


class Library:
    def __init__(self, path):
        self.name = Path(path).name
        self.binds_now = "NOW" in output_of("readelf", "--dynamic", path)
        self.exports = {
            name.split("@")[0]: int(address, 16)
            for address, kind, name in map(str.split, output_of("nm", "-D", "--defined-only", path).splitlines())
            if kind == "T"
        }
        self.code, self.position_of, self.labels = [], {}, {}
        symbol, starts = "", False
        for line in output_of("objdump", "-d", "--no-show-raw-insn", path).splitlines():
            if label := re.fullmatch(r"([0-9a-f]+) <(.*)>:", line):
                symbol, starts = label[2], True
                self.labels[symbol] = int(label[1], 16)
            elif match := re.fullmatch(r" *([0-9a-f]+):\t(.*)", line):
                text = match[2]
                while PREFIXES.match(text):
                    text = PREFIXES.sub("", text)
                self.position_of[int(match[1], 16)] = len(self.code)
                self.code.append(Instruction(text, symbol, starts))
                starts = False

    def is_jump_table(self, position):
        before = [instruction.text for instruction in self.code[position - 4 : position]]
        return self.code[position].text.startswith("jmp") and any(
            re.match(r"movslq +(0x0)?\(.*,4\)", text) for text in before
        )

    def whole_function(self, position):
        symbol = self.code[position].symbol
        return [i for i, instruction in enumerate(self.code) if instruction.symbol == symbol]

    def step(self, position):
        """Where the instruction may lead in this library, and what else it uses."""
        text = self.code[position].text
        targets, uses = [], []
        if "%fs:" in text and STACK_CANARY not in text:
            uses.append(THREAD_LOCAL)
        if text.startswith("syscall"):
            uses.append("a system call")
        if imported := re.match(r"(?:call|j\w+) +[0-9a-f]+ <(\w+)@plt>", text):
            uses += [imported[1]] + ([] if self.binds_now else [LAZY_BINDING])
        elif imported := re.match(r"(?:call|jmp) +\*\S+\(%rip\) +# [0-9a-f]+ <(\w+)@", text):
            uses.append(imported[1])
        elif direct := re.match(r"(?:call|j\w+) +([0-9a-f]+) <", text):
            targets.append(self.position_of[int(direct[1], 16)])
        elif self.is_jump_table(position):
            targets += self.whole_function(position)
        elif re.search(r"(^| )(call|jmp)", text):
            uses.append(INDIRECT_CALL)

        ends = re.match(r"jmp|ret|ud2|hlt", text) or "__stack_chk_fail" in uses
        if not ends and position + 1 < len(self.code) and not self.code[position + 1].starts_symbol:
            targets.append(position + 1)
        return targets, uses


@cache
def libraries_of(path):
    """The library, and those that it needs apart from libc."""
    needed = re.findall(r"(\S+) => (/\S+)", output_of("ldd", path))
    return [Library(path)] + [Library(at) for name, at in needed if not name.startswith("libc.")]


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
        targets, uses = library.step(position)
        pending += [(library, target) for target in targets]
        for use in uses:
            if home := next((other for other in libraries if use in other.exports), None):
                pending.append((home, home.position_of[home.exports[use]]))
            else:
                reached.add((use, library.name, library.code[position].symbol))
    return reached
