"""A shared library as binutils show it, on any CPU.

OBJDUMP, NM and READELF name the tools. LIBRARY_DIRS has the directories that RUNPATH may leave out.
"""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

# What code may use, besides an import.
INDIRECT_CALL = "an indirect call"
LAZY_BINDING = "lazy binding"
SYSTEM_CALL = "a system call"
THREAD_LOCAL = "thread-local storage"
TLS_DESCRIPTOR = "a TLS descriptor"

NEVER_RETURNS = "__stack_chk_fail"
PART_OF_LIBC = re.compile(r"(libc|libdl|libpthread|librt)\.|ld-")


def output_of(tool, *arguments):
    command = [os.environ.get(tool.upper(), tool), *arguments]
    environment = os.environ | {"LC_ALL": "C"}
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, env=environment).stdout


@dataclass
class Instruction:
    text: str
    symbol: str
    starts_symbol: bool


class Library:
    """A position is an index into `code`."""

    def __init__(self, path):
        self.path, self.name = path, path.name
        self.headers = output_of("readelf", "--wide", "--file-header", "--sections", "--dynamic", path)
        self.machine = re.search(r"Machine: +(.*)", self.headers)[1]
        self.binds_now = bool(re.search(r"\((BIND_NOW|FLAGS|FLAGS_1)\).*NOW", self.headers))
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
                self.position_of[int(match[1], 16)] = len(self.code)
                self.code.append(Instruction(match[2], symbol, starts))
                starts = False

    def needed(self):
        """The paths of the libraries that it needs, apart from libc. ldd cannot load another CPU's."""
        runpath = ":".join(re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", self.headers))
        search = runpath.replace("$ORIGIN", str(self.path.parent)) + ":" + os.environ.get("LIBRARY_DIRS", "")
        for name in re.findall(r"\(NEEDED\).*\[(.*)\]", self.headers):
            if PART_OF_LIBC.match(name):
                continue
            paths = [Path(directory, name) for directory in search.split(":") if directory]
            if not (found := next(filter(Path.exists, paths), None)):
                raise FileNotFoundError(f"{self.name} needs {name}, which is not in {search}")
            yield found.resolve()

    def section(self, name):
        """Its addresses."""
        match = re.search(rf"\] {re.escape(name)} +\w+ +(\w+) \w+ (\w+)", self.headers)
        start, size = (int(match[1], 16), int(match[2], 16)) if match else (0, 0)
        return range(start, start + size)

    def relocations(self):
        """Each as (address, type, symbol or "", addend)."""
        pattern = r"(?m)^([0-9a-f]+) +\w+ (R_\w+) +(?:\w+ +([^@ ]+)\S* \+ )?([0-9a-f]+)$"
        found = re.findall(pattern, output_of("readelf", "--wide", "--relocs", self.path))
        return [(int(address, 16), kind, symbol, int(addend, 16)) for address, kind, symbol, addend in found]

    def through_plt(self, name):
        """What a call of that entry uses. A failed stack check ends the process, however it is bound."""
        return [name] if self.binds_now or name == NEVER_RETURNS else [name, LAZY_BINDING]

    def following(self, position):
        """The next position, unless another function starts there."""
        is_last = position + 1 == len(self.code) or self.code[position + 1].starts_symbol
        return [] if is_last else [position + 1]

    def whole_function(self, position):
        symbol = self.code[position].symbol
        return [i for i, instruction in enumerate(self.code) if instruction.symbol == symbol]
