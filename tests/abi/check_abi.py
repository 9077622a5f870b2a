"""Holds a library's exports against its headers, and its ABI against the stored baseline.

Usage: check_abi.py [--update] LIBRARY ARCHIVE BASELINE HEADER...
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

update = sys.argv[1] == "--update"
library, archive, baseline, *headers = sys.argv[1 + update:]


def output(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def defined(*arguments):
    lines = output("nm", "--defined-only", *arguments).splitlines()
    symbols = [line.split() for line in lines if len(line.split()) == 3]
    # Leaves out the version node, and the weak anchor that all users of USDT probes share.
    return {name.split("@")[0] for _, kind, name in symbols if kind not in "AW"}


def differences(old, new):
    with tempfile.NamedTemporaryFile("w") as before, tempfile.NamedTemporaryFile("w") as after:
        for file, text in ((before, old), (after, new)):
            file.write(text)
            file.flush()
        result = subprocess.run(["abidiff", "--suppressions", Path(__file__).with_name("libc.suppr"),
                                 before.name, after.name], capture_output=True, text=True)
    return result.stdout + result.stderr if result.returncode else ""


text = "".join(Path(header).read_text() for header in headers)
declared = set(re.findall(r"^MID_API [^(]*\b(mid_\w+)\(", text, re.M))
exported = defined("--dynamic", library)
assert declared and declared == exported, f"in only one of headers and exports: {declared ^ exported}"
strays = {name for name in defined("--extern-only", archive) - declared if not name.startswith("midp_")}
assert not strays, f"these could collide with a host's names: {strays}"

current = output("abidw", "--headers-dir", Path(headers[0]).parent, "--drop-private-types",
                 "--exported-interfaces-only", "--drop-undefined-syms", "--no-corpus-path",
                 "--no-comp-dir-path", "--no-show-locs", "--no-elf-needed", "--no-architecture",
                 "--type-id-style", "hash", library)
if update:
    Path(baseline).write_text(current)
# abidiff refuses another major version's file, though it reads all that these options write.
FORMAT = re.compile(r"<abi-corpus version='[^']*'")
stored = FORMAT.sub(FORMAT.match(current)[0], Path(baseline).read_text())
changes = differences(stored, current)
assert not changes, f"{changes}\nCONTRIBUTING.md says which changes are allowed, and how to record them."

moved_field, count = re.subn(r"layout-offset-in-bits='64'", "layout-offset-in-bits='72'", stored)
assert count and differences(moved_field, current), "the comparison misses a field that has moved"
