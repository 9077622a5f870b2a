"""What async-profiler's users type, and pprof files."""

import os
import re
import shutil
import subprocess
import unittest

from harness import HANG_SECONDS, JvmTest, Service, agent, messages, needs_jdk
from test_kinds import C2, INNER, run_kinds
from test_loaders import LeakTest, line_of

BURN = "workloads/Answer.burn"


class Options(JvmTest):
    def test_spellings_of_an_interval(self):
        asked = {
            "start,event=itimer,interval=1000000": 1000,
            "START, Event=CTimer, Interval=0.5MS": 2000,
            "cpu,interval=2.5ms": 400,
        }
        for options, rate in asked.items():
            with self.subTest(options):
                self.assertIn(f"of {rate} asked", self.java(agent(f"{options},file=Out"), "-version").stderr)
                self.assertEqual(os.listdir(self.directory), ["Out"])

    def test_a_bare_loop_is_in_seconds_and_needs_only_the_time_in_the_name(self):
        self.profile("loop=60", "Lambdas", file="%t.collapsed")
        self.assertRegex(" ".join(os.listdir(self.directory)), r"^\d{8}-\d{6}\.collapsed$")

    @needs_jdk(11)
    def test_a_bare_alloc(self):
        self.profile("alloc,total", "Allocations")
        self.assertIn("byte[]_[i]", self.frames())

    def test_a_format_overrides_the_name(self):
        self.java(agent("collapsed,file=text.html"), "-version")
        self.assertIn("[JVM]", self.frames("text.html"))
        self.java(agent("flamegraph"), "-version")
        self.assertTrue(next(self.directory.glob("profile-*.html")).read_text().startswith("<!DOCTYPE"))

    def test_quiet(self):
        self.assertEqual(messages(self.profile("quiet", "Lambdas").stderr), [])

    def test_jstackdepth(self):
        for option, kept in [("3", 3), ("3/2", 2)]:
            self.profile(f"interval=1ms,jstackdepth={option}", "Lambdas")
            burning = {(frames[0], len(frames)) for frames, _ in self.stacks() if BURN in frames}
            self.assertEqual(burning, {("[truncated]", 1 + kept)})

    def test_filters_at_the_start_and_at_a_dump(self):
        service = Service(self, agent("file=start,interval=1ms,lines,include=*Answer.burn,include=[JVM]"))
        service.work()
        self.assertTrue(service.attach("dump,file=dump,include=workloads/*,exclude=*Answer*,total"))
        self.assertEqual(service.finish(), 0)
        kinds = {frames[0] if frames[0] == "[JVM]" else frames[-1].partition(":")[0] for frames, _ in self.stacks("start")}
        self.assertEqual(kinds, {"[JVM]", BURN})
        self.assertRegex(service.stderr, r"left [1-9]\d* samples out")
        dumped = [(";".join(frames), weight) for frames, weight in self.stacks("dump")]
        self.assertEqual({("workloads/" in text, "Answer" in text, weight % 10**6) for text, weight in dumped}, {(True, False, 0)})

    def test_status_and_timeout(self):
        service = Service(self, agent("file=first,timeout=1h"))
        self.assertTrue(service.attach("status"))
        self.assertRegex(messages(service.stderr)[0], r"^profiling cpu for \d+ s, into first$")
        self.assertTrue(service.attach("stop"))
        self.assertTrue(service.attach("file=second,timeout=0.2"))
        self.wait_for((self.directory / "second").exists)
        self.assertTrue(service.attach("status,file=status"))
        self.assertEqual((self.directory / "status").read_text(), "not profiling\n")
        self.assertEqual(service.finish(), 0)

    def test_norm_on_proxies_and_accessors(self):
        self.profile("interval=1ms,norm", "Splits", "generatedClasses")
        generated = {frame for frame in self.frames() if re.search(r"/\$Proxy|/Generated\w+Accessor", frame)}
        self.assertRegex(" ".join(generated), r"/\$Proxy\.run")
        self.assertNotRegex(" ".join(generated), r"\d")


@unittest.skipUnless(shutil.which("go"), "needs go tool pprof")
class Pprof(LeakTest):
    def pprof(self, *arguments):
        outcome = subprocess.run(["go", "tool", "pprof", *arguments], cwd=self.directory,
                                 capture_output=True, text=True, timeout=HANG_SECONDS)
        self.assertEqual((outcome.returncode, outcome.stderr), (0, ""))
        return outcome.stdout

    def test_cpu_time_with_lines_files_threads_and_loaders(self):
        stderr = self.serve("file=out.pb.gz,interval=1ms").stderr
        top = self.pprof("-top", "-lines", "-cum", "-sample_index=samples", "out.pb.gz")
        self.assertIn(f"shop/Shop.computePrices shop/Shop.java:{line_of('log1p')}\n", top)
        seconds = float(re.search(r"profile has ([\d.]+) s", stderr)[1])
        self.assertAlmostEqual(int(re.search(r"of (\d+) total", top)[1]) / 1000, seconds, delta=0.011)
        tags = self.pprof("-tags", "out.pb.gz")
        self.assertEqual(len(set(re.findall(r"Server\$Deployment#\d+", tags))), 9)
        self.assertRegex(tags, r"thread: Total .*\n.*: prices\n")

    def test_ann_labels_a_sample_with_its_leafs_kind_and_changes_no_name(self):
        run_kinds(self, "file=out.pb.gz,ann", "compute", *C2)
        self.assertRegex(self.pprof("-top", "-tagfocus=kind=inlined", "out.pb.gz"), rf"cum%\n.* {INNER}\n")

    def test_a_stack_through_two_loaders_has_one_label_that_finds_either(self):
        self.host("interval=1ms", "twoLoadersInOneStack", file="out.pb.gz")
        [inner, outer] = re.search(r"loader: Total .*\n.*: (\S+) (\S+)\n", self.pprof("-tags", "out.pb.gz")).groups()
        for labels in re.findall(r"loader:\[(.*?)\]", self.pprof("-raw", "out.pb.gz")):
            self.assertIn(labels, [f"{inner} {outer}", outer, inner])
        for loader in [inner, outer]:
            self.assertIn("Splits.compute", self.pprof("-top", f"-tagfocus=loader={loader}\\b", "out.pb.gz"))
        self.assertIn("Splits.compute", self.pprof("-top", f"-tagfocus=loader=^{inner} {outer}$", "out.pb.gz"))

    @needs_jdk(11)
    def test_live_bytes(self):
        self.serve("file=out.pprof,live,alloc=64k")
        # Left to itself, pprof picks the unit by the smallest row.
        top = self.pprof("-top", "-cum", "-unit=MB", "out.pprof")
        self.assertIn("Type: inuse_space", top)
        self.assertRegex(top, r" 9(\.\d+)?MB +[\d.]+% +shop/Shop.<init>")
        # Nine arrays of a megabyte, each of which is sure to be sampled.
        raw = self.pprof("-raw", "out.pprof")
        self.assertIn("inuse_objects/count inuse_space/bytes", raw)
        self.assertEqual(sum(map(int, re.findall(r"(?m)^ +(\d+) +10\d{5}:", raw))), 9)

    @needs_jdk(11)
    def test_allocated_objects_beside_their_bytes(self):
        self.profile("alloc=64k", "Splits", "interleavedArrays", file="out.pprof")
        raw = self.pprof("-raw", "out.pprof")
        self.assertIn("alloc_objects/count alloc_space/bytes", raw)
        heavy = [(int(size) / int(objects)) for objects, size in re.findall(r"(?m)^ +(\d+) +(\d+):", raw) if int(size) > 50e6]
        for size, expected in zip(sorted(heavy), [1e3, 1e5], strict=True):
            self.assertAlmostEqual(size / expected, 1, delta=0.1)

    def test_a_full_disk_is_reported(self):
        (self.directory / "full.pprof").symlink_to("/dev/full")
        self.assertIn("No space left on device", self.java(agent("file=full.pprof"), "-version").stderr)
