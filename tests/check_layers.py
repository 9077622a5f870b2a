"""The layer check finds each kind of fault. Usage: check_layers.py SOURCE_ROOT"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

root = Path(sys.argv[1])


def check_with(file, header):
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(shutil.copytree(root / "src", Path(scratch) / "src"))
        with (source / file).open("a") as changed:
            print(f"#include {header}" if "<" in header else f'#include "{header}"', file=changed)
        return subprocess.run([root / "scripts/check-layers.py", source], capture_output=True, text=True)


assert check_with("runtime/block.c", "base/clock.h").returncode == 0
for file, header, complaint in [
    ("runtime/block.c", "reclaim/holds.h", "not in a layer below"),
    ("runtime/block.c", "../api/registry.h", "not in a layer below"),
    ("read/find.c", "<runtime/runtime.h>", "not in a layer below"),
    ("jvm/jvmti/events.c", "read/view.h", "not in a layer below"),
    ("jvm/hotspot/classes.c", "jvm/jvmti/binding.h", "not in a layer below"),
    ("jvm/common/names.c", "jvm/hotspot/peek.h", "not in a layer below"),
    ("samples/flush.c", "api/registry.h", "not in a layer below"),
    ("jvm/profiler/walk.c", "jvm/hotspot/binding.h", "not in a layer below"),
    ("samples/trie.c", "base/lock.h", "trie.c: is signal-safe"),
    ("jvm/hotspot/walk.c", "jvm/hotspot/x86_64/decode.h", "picks the CPU"),
    ("jvm/hotspot/unwind.c", "jvm/hotspot/top_frame.h", "in a circle"),
    ("read/capture.c", "base/slab.h", "capture.c: is signal-safe"),
    ("base/table.h", "base/lock.h", "resolve.c: is signal-safe"),
    ("runtime/unloads.c", "runtime/class.h", "unloads.c: is signal-safe"),
]:
    result = check_with(file, header)
    assert result.returncode == 1 and complaint in result.stderr, (file, header, result)
