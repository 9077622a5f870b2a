"""Each entry point that takes an object is passed on to its maker, and keeps its place in the list.

Usage: check_calls.py SOURCE_DIR
"""

import re
import sys
from pathlib import Path

source = Path(sys.argv[1])
code = "".join(path.read_text() for path in (source / "src").rglob("*.c"))
recorded = (source / "tests/abi/calls.txt").read_text().split("\n\n")
# These use only other entry points.
NOT_PASSED_ON = {"mid_resolve", "mid_debug", "mid_hotspot_id_of"}
LIBRARIES = [
    ("base/calls.h", ["methodid.h", "diagnostics.h"], "mid_registry|mid_section"),
    ("jvm/jvmti/binding.h", ["jvmti.h"], "mid_jvmti"),
    ("jvm/hotspot/binding.h", ["hotspot.h"], "mid_hotspot"),
    ("native/binding.h", ["native.h"], "mid_native"),
]

for (listing, headers, types), record in zip(LIBRARIES, recorded, strict=True):
    calls = re.findall(r"each\((\w+)\)", (source / "src" / listing).read_text())
    assert calls == record.split(), f"{listing}: add a call only at the end, and to calls.txt too"
    api = "".join((source / "include/methodid" / header).read_text() for header in headers)
    takers = set(re.findall(rf"(mid_\w+)\((?:const )?(?:{types}) \*\w", api)) - NOT_PASSED_ON
    assert takers == set(calls), f"{listing}: {takers ^ set(calls)}"
    for call in calls:
        assert re.search(rf"(PASS_ON|CALL_OF_MAKER)\([^;]*\b{call}\b", code), f"{call} is not passed on"
