"""Plugins that come and go in every way, built in every way. Each sample's names are judged.

Usage: test_cases.py HOST plain|sanitized|emulated COMPILER... [-- TEST...]
"""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from collections import Counter, namedtuple
from functools import cache
from pathlib import Path

arguments = sys.argv[1:] + ["--"]
HOST, MODE, *COMPILERS = arguments[: arguments.index("--")]
HOST = Path(HOST).resolve()
HERE = Path(__file__).resolve().parent
WRAPPER = shlex.split(os.environ.get("MESON_EXE_WRAPPER", ""))
WORK = tempfile.TemporaryDirectory()
os.chmod(WORK.name, 0o755)
VERSIONS = range(6)
NO_ID = "-Wl,--build-id=none"

Frame = namedtuple("Frame", "function file library line is_inlined is_unloaded offset build_id")


def tool(*command, cwd):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


@cache
def plugins(compiler, *flags):
    """A directory with each version, built with those flags; {} in a flag is a size of the version's."""
    directory = Path(tempfile.mkdtemp(dir=WORK.name))
    shared = [*shlex.split(compiler), "-O2", "-g", "-D_GNU_SOURCE", "-fPIC", "-shared", "-Wl,--build-id"]
    for version in VERSIONS:
        own = [f"-DVERSION={version}", f"-DFIRST_LINE={100 * version + 100}"]
        own += [flag.format(16 << version) for flag in flags]
        tool(*shared, *own, HERE / "plugin.c", "-o", f"v{version}.so", cwd=directory)
    if not flags:
        opener = [*shared, HERE / "opener.c", "-Wl,--enable-new-dtags,--no-as-needed,-rpath,$ORIGIN"]
        tool(*opener, "-o", "opener.so", cwd=directory)
        for version in VERSIONS:
            tool(*opener, "-L.", f"-l:v{version}.so", "-o", f"needs-v{version}.so", cwd=directory)
    return directory


def run_host(built, *arguments, prepare=None):
    """Gives each sample's count, its expected (function, line) pairs, their frames, and the caller's."""
    directory = Path(tempfile.mkdtemp(dir=WORK.name))
    shutil.copytree(built, directory, dirs_exist_ok=True)
    (directory / "elsewhere").mkdir()
    for version in VERSIONS if prepare else []:
        prepare(directory, f"v{version}.so")
    for path in [directory, *directory.rglob("*")]:
        path.chmod(0o777)
    samples = []
    for row in tool(*WRAPPER, HOST, *arguments, cwd=directory).splitlines():
        head, *texts = row.split("\t")
        count, function, line, inlined, inlined_line = head.split("|")
        frames = [Frame(*text.split("|")) for text in texts]
        own = next(i for i, frame in enumerate(frames) if frame.is_inlined == "0") + 1
        expected = [(inlined, inlined_line)] * bool(inlined) + [(function, line)]
        samples.append((int(count), expected, frames[:own], frames[own:]))
    return samples


def verdict(expected, frames):
    got = [(frame.function.split("(")[0], frame.line) for frame in frames]
    if got == expected and all(frame.file.endswith("plugin.c") for frame in frames):
        return "whole"
    if any(frame.file for frame in frames):
        return "wrong"
    return {(expected[-1][0], "0"): "name only", ("", "0"): "absent"}.get(got[0], "wrong") if len(got) == 1 else "wrong"


def tally(samples):
    counts = Counter()
    for count, expected, frames, _ in samples:
        counts[verdict(expected, frames)] += count
    return dict(counts)


class Case(unittest.TestCase):
    def for_each_compiler(self, check, *flags):
        for compiler in COMPILERS:
            with self.subTest(compiler):
                check(plugins(compiler, *flags))

    def expect(self, way, counts, *flags, prepare=None):
        def check(built):
            samples = run_host(built, *way.split(), prepare=prepare)
            self.assertEqual(tally(samples), counts, samples)
            for _, expected, _, callers in samples:
                if expected[-1][0].startswith("work"):
                    self.assertEqual(callers[-1].function, "use_plugin")

        self.for_each_compiler(check, *flags)


class Reloading(Case):
    """A version takes four samples: in its constructor, its function, an inlined one and its destructor."""

    def test_control(self):
        self.expect("control", {"whole": 18})

    def test_unload(self):
        self.expect("unload", {"whole": 24})

    def test_reuse(self):
        self.expect("reuse", {"whole": 23})

    def test_replace(self):
        self.expect("replace", {"whole": 24})

    def test_overwrite(self):
        self.expect("overwrite", {"whole": 4, "absent": 20})

    def without_a_path(self, way):
        # MREMAP_DONTUNMAP does not work under qemu-user.
        is_kept = MODE != "emulated"
        self.expect(way, {"whole" if is_kept or way in ("delete", "chdir") else "absent": 24})
        last_is_at_its_path = {"whole": 3, "absent": 15} if way == "chdir" else {"absent": 18}
        self.expect(f"{way} late", {"whole": 18} if is_kept else last_is_at_its_path)

    def test_delete(self):
        self.without_a_path("delete")

    def test_delete_early(self):
        self.without_a_path("delete-early")

    def test_memfd(self):
        self.without_a_path("memfd")

    def test_chdir(self):
        self.without_a_path("chdir")

    def test_dependency(self):
        self.expect("dependency", {"whole": 24})

    @unittest.skipIf(MODE == "sanitized", "ASan wraps dlopen(), and so is the caller")
    def test_runpath(self):
        self.expect("runpath", {"whole": 24})

    @unittest.skipIf(MODE == "sanitized", "ASan refuses RTLD_DEEPBIND")
    def test_deepbind(self):
        self.expect("deepbind", {"whole": 24})

    def test_dlmopen(self):
        self.expect("dlmopen", {"whole": 24})

    def test_no_build_id(self):
        self.expect("replace", {"absent": 24}, NO_ID)

    def test_no_id_overwrite(self):
        self.expect("overwrite", {"absent": 24}, NO_ID)

    def test_frames(self):
        self.expect("replace", {"whole": 24}, "-fomit-frame-pointer", "-DFRAME_BYTES={}")

    def test_threads(self):
        self.expect("threads", {"whole": 6 * 3 * 5 * 4})

    def test_each_id_has_its_own_file_and_state(self):
        def check(built):
            for _, expected, frames, _ in run_host(built, "reuse"):
                (function, line), frame = expected[0], frames[0]
                name = f"v{function[-1]}.so"
                self.assertEqual((frame.library, frame.is_unloaded), (f"./{name}", str(int(name != "v5.so"))))
                self.assertIn(f"Build ID: {frame.build_id}\n", tool("readelf", "-n", name, cwd=built))
                found = tool("addr2line", "-e", name, hex(int(frame.offset)), cwd=built)
                self.assertRegex(found, rf"plugin\.c:{line}\b")

        self.for_each_compiler(check)


def split_off_debug_file(directory, name):
    tool("eu-strip", "-f", f"{name}.debug", name, cwd=directory)


def share_with_dwz(directory, name, *options):
    if name == "v0.so":
        tool("dwz", *options, "-m", "common.debug", *(f"v{version}.so" for version in VERSIONS), cwd=directory)


class Files(Case):
    def test_stripped(self):
        self.expect("replace", {"name only": 12, "absent": 12}, "-s")

    def test_without_dwarf(self):
        self.expect("replace", {"name only": 24}, "-g0")

    def test_compressed_dwarf_4(self):
        self.expect("replace", {"whole": 24}, "-gdwarf-4", "-Wl,--compress-debug-sections=zlib")

    def test_debug_file_beside_it(self):
        self.expect("unload", {"whole": 24}, prepare=split_off_debug_file)

    def test_debug_file_of_another_build(self):
        def prepare(directory, name):
            split_off_debug_file(directory, name)
            if name != "v0.so":
                shutil.copy(directory / "v0.so.debug", directory / f"{name}.debug")

        self.expect("unload", {"whole": 4, "name only": 10, "absent": 10}, prepare=prepare)

    def test_supplement_of_dwz(self):
        def lose_it(directory, name):
            share_with_dwz(directory, name)
            shutil.copy(directory / "v0.so", directory / "common.debug")

        self.expect("unload", {"whole": 24}, "-gdwarf-4", prepare=share_with_dwz)
        self.expect("unload", {"name only": 24}, "-gdwarf-4", prepare=lose_it)
        self.expect("unload", {"name only": 24}, "-gdwarf-4", prepare=lambda *place: share_with_dwz(*place, "-5"))

    def test_discarded_code_lends_no_name_or_line(self):
        def check(built, may_lack_dwarf):
            for _, expected, frames, _ in run_host(built, "replace"):
                allowed = [[(expected[0][0], "0"), *expected[1:]]] + [[(expected[-1][0], "0")]] * may_lack_dwarf
                self.assertIn([(frame.function, frame.line) for frame in frames], allowed)

        for flag in ("-gdwarf-4", "-gdwarf-5", "-fuse-ld=gold"):
            for size in (1000, 3000) if "gold" in flag else (3000,):
                self.for_each_compiler(lambda built: check(built, "gold" in flag), flag,
                                       "-DWITH_UNUSED_CODE", f"-DUNUSED_BYTES={size}", "-Wl,--gc-sections")

    def test_a_little_discarded_code_costs_no_line(self):
        self.expect("replace", {"whole": 24}, "-DWITH_UNUSED_CODE", "-DUNUSED_BYTES=8", "-Wl,--gc-sections")

    def test_split_dwarf(self):
        self.expect("replace", {"name only": 24}, "-gsplit-dwarf")

    def test_build_id_far_from_the_start(self):
        self.expect("replace", {"whole": 24}, "-Wl,--section-start=.note.gnu.build-id=0x{}0000")

    def test_truncated(self):
        def check(built):
            counts = tally(run_host(built, "truncate"))
            self.assertNotIn("wrong", counts)
            self.assertGreaterEqual(counts["absent"], 20)

        self.for_each_compiler(check)

    def test_damaged(self):
        rounds = int(os.environ.get("TEST_DAMAGE_ROUNDS", 100 if MODE == "emulated" else 500))

        def check(built):
            counts = tally(run_host(built, "damage", str(rounds)))
            self.assertEqual(sum(counts.values()), 4 * rounds)
            self.assertLess(0, counts["whole"] * counts["absent"])

        self.for_each_compiler(check)

    def test_cpp_names_are_demangled(self):
        def check(built):
            samples = run_host(built, "replace")
            self.assertEqual(tally(samples), {"whole": 24})
            self.assertLessEqual({"work_3()", "start_0()"}, {frames[-1].function for _, _, frames, _ in samples})

        self.for_each_compiler(check, "-xc++")


unittest.main(argv=[sys.argv[0], *filter("--".__ne__, arguments[arguments.index("--") :])])
