"""The agent's default walker: whole stacks and right lines, and no crash under any pressure."""

import os
import shutil
import unittest
from pathlib import Path
from unittest import mock

from harness import BUILD, HANG_SECONDS, JAR, JDK, SOURCE, JvmTest, Service, agent, summary
from harness import needs_jdk
from shares import measure_shares

# Under qemu, signals that come this often to every thread leave the threads no time.
INTERVAL = os.environ.get("TEST_WALL_INTERVAL", "100us")
FAST = f"file=out.collapsed,walker=hotspot,interval={INTERVAL},lines,threads"
LINES = "file=out.collapsed,walker=hotspot,interval=1ms,lines"
WALL_CLOCK, SPOILER = BUILD / "tests/jvm/libwall-clock.so", BUILD / "tests/jvm/libspoiler.so"
# For a longer run than CI has time for.
MILLISECONDS = os.environ.get("TEST_HAZARD_MILLISECONDS", "1000")
HAZARDS = "deoptimize overflow throwAndCatch crossJni redefine unload churnThreads".split()


def preloading(*libraries):
    return mock.patch.dict(os.environ, LD_PRELOAD=" ".join(map(str, libraries)))


def method(frame):
    return frame.partition(":")[0]


class WalkerTest(JvmTest):
    def stacks_of(self, thread):
        stacks = self.stacks("out.collapsed")
        return [(frames[1:], weight) for frames, weight in stacks if frames[0].startswith(thread)]

    def roots_of(self, callee, thread="["):
        """Where the stacks begin that have that method."""
        stacks = [list(map(method, frames)) for frames, _ in self.stacks_of(thread)]
        return {frames[0] for frames in stacks if callee in frames}

    def assert_nearly_all_walked(self, stacks):
        shares = measure_shares(stacks)
        failures = shares.no_stack_by_leaf["[not_walkable]"]
        self.assertLess(failures, shares.samples / 100, shares.no_stack_by_leaf)

    def assert_all_have_lines(self, verdicts):
        self.assert_all_right(verdicts)
        self.assertEqual(verdicts.lost_lines, 0)


class Pressure(WalkerTest):
    def survive(self, *options, preloaded=()):
        with preloading(WALL_CLOCK, *preloaded):
            outcome = self.java(*options, agent(f"{FAST},provoke"), f"-javaagent:{JAR}",
                                "workloads.Hazards", MILLISECONDS)
        self.assertEqual(outcome.status, 0, outcome.stdout + outcome.stderr)
        for hazard in HAZARDS:
            roots = self.roots_of(f"workloads/Hazards.{hazard}", "[hazard")
            self.assertEqual(roots, {"java/lang/Thread.run"}, hazard)
        self.assertEqual(summary(outcome.stderr, "frames")["stale"], 0)
        return outcome


class WithEachCollector(Pressure):
    def test_every_hazard_at_once(self):
        stderr = self.survive().stderr
        self.assertEqual(summary(stderr, "frames")["unknown"], 0)


class Hazards(Pressure):
    @unittest.skipUnless(list(BUILD.glob("src/jvm/hotspot/*.so")), "cannot step into a static copy")
    def test_spoilt_registers_and_stacks(self):
        spoilt = summary(self.survive(preloaded=[SPOILER]).stderr, "spoilt")
        self.assertNotIn(0, spoilt.values(), spoilt)

    @unittest.skipUnless(list(BUILD.glob("src/jvm/hotspot/*.so")), "cannot step into a static copy")
    def test_spoilt_samples_mislead_no_sound_one(self):
        with preloading(WALL_CLOCK, SPOILER):
            result = self.workload("generated", 300, agent(FAST))
        self.assert_all_have_lines(result.verdicts)
        self.assertGreater(summary(result.outcome.stderr, "spoilt")["walked"], 0)

    def test_beside_libjsig(self):
        home = Path(shutil.which(JDK.tool("java"))).resolve().parents[1]
        self.survive(preloaded=[next(home.rglob("libjsig.so"))])

    @needs_jdk(11)
    def test_beside_the_flight_recorder(self):
        self.survive("-XX:StartFlightRecording=filename=out.jfr,settings=profile")
        self.assertGreater((self.directory / "out.jfr").stat().st_size, 0)

    @unittest.skipUnless("TEST_OTHER_AGENT" in os.environ, "needs TEST_OTHER_AGENT")
    def test_beside_another_profiler(self):
        self.survive(f"-agentpath:{os.environ['TEST_OTHER_AGENT']}")

    @needs_jdk(21)
    def test_calls_down_and_up_through_panama(self):
        source = SOURCE / "tests/jvm/programs/Panama.java"
        options = ["--enable-preview", "--source", str(JDK.version), "--enable-native-access=ALL-UNNAMED"]
        with preloading(WALL_CLOCK):
            outcome = JDK.run([agent(FAST), *options, source, MILLISECONDS], self.directory, HANG_SECONDS)
        self.assertEqual(outcome.status, 0, outcome.stdout + outcome.stderr)
        stacks = [list(map(method, frames)) for frames, _ in self.stacks_of("[main")]
        called_back = [frames for frames in stacks if "Panama.compare" in frames]
        self.assertEqual({"Panama.main" in frames for frames in called_back}, {True})


class WholeStacks(WalkerTest):
    def test_in_stubs(self):
        with preloading(WALL_CLOCK):
            self.assertEqual(self.java(agent(FAST), "workloads.Stubs").status, 0)
        self.assert_nearly_all_walked(self.stacks_of("[main"))
        for loop in ["copy", "dispatch", "compute"]:
            self.assertEqual(self.roots_of(f"workloads/Stubs.{loop}"), {"workloads/Stubs.main"})

    def test_in_a_program_whose_every_legal_stack_is_known(self):
        with preloading(WALL_CLOCK):
            result = self.workload("generated", 1000, agent(FAST))
        self.assert_all_have_lines(result.verdicts)
        self.assert_nearly_all_walked(self.stacks_of("[main"))

    def test_a_barriers_slow_path_goes_to_the_method_that_stores(self):
        for compiler in ["-XX:-TieredCompilation", "-XX:TieredStopAtLevel=1"]:
            self.assertEqual(self.java("-XX:+UseG1GC", "-Xbatch", compiler, agent(LINES), "workloads.SlowPaths").status, 0)
            self.assertLess(self.weight_under("last"), self.weight_under("loop") / 10, compiler)
        # JDK 25's C2 has no site for that store.
        self.assertGreater(self.weight_under("store"), self.weight_under("loop") / 2)

    def test_a_stall_goes_to_the_inlined_method_that_has_it(self):
        self.assert_all_right(self.workload("stall", 500, agent(LINES)).verdicts)


class Lines(WalkerTest):
    def check_attach_after(self, command):
        service = Service(self, f"-javaagent:{JAR}")
        service.work(command)
        self.assertTrue(service.attach(LINES))
        service.work()
        self.assertEqual(service.finish(), 0)
        self.assert_all_have_lines(service.verdicts("out.collapsed"))
        pool = {frame for frame in self.frames() if "ThreadPoolExecutor.runWorker" in frame}
        self.assertRegex(" ".join(pool), r"^(\S+:\d+ ?)+$")

    def test_after_another_agent_has_retransformed_object(self):
        self.check_attach_after("retransform Object")

    def test_beside_a_thread_that_sleeps_deep_in_its_stack(self):
        self.check_attach_after("sleep deep")

    def test_after_a_long_pause_while_many_threads_load_classes(self):
        slow_collector = agent("", BUILD / "tests/jvm/libslow-collector.so")
        self.assert_all_have_lines(self.workload("parallel", 600, slow_collector, agent(LINES)).verdicts)

    def test_each_version_of_a_class_has_its_own_and_the_old_ones_are_freed(self):
        options = "file=%n.collapsed,walker=hotspot,interval=1ms,lines,loop=100ms,reclaim"
        result = self.workload("versions", 200, agent(options))
        self.assert_all_have_lines(result.verdicts)
        # An old ID is retired when its address is reused, which JDK 8 does too rarely here.
        if JDK.version > 8:
            self.assertGreater(summary(result.outcome.stderr, "methods")["freed"], 100)


class Cost(WalkerTest):
    def test_methods_that_never_run_are_never_registered(self):
        stderr = self.profile("walker=hotspot", "ManyClasses").stderr
        self.assertLessEqual(summary(stderr, "methods")["live"], len(self.frames()) * 2)
        self.assertFalse(any("spare" in frame for frame in self.frames()))
