"""Default options on programs/Hosts.java: no freeze, no crash, no wrong name and no wrong count."""

import os
import re
import subprocess
import unittest
from unittest import mock

from harness import BUILD, HANG_SECONDS, HOSTS, JAR, JDK, JVM_OPTIONS, JvmTest, Service, agent
from harness import facts, needs_jdk, summary


def share_in_profile(stderr):
    said = re.search(r"profile has ([\d.]+) s of the process's ([\d.]+) s", stderr)
    return float(said[1]) / float(said[2])


class NoHarm(JvmTest):
    def test_many_threads_deep_in_a_long_method(self):
        stderr = self.host("lines,interval=1ms", "longMethod").stderr
        self.assertEqual(summary(stderr, "frames")["unknown"], 0)
        computing = [frames for frames, _ in self.stacks() if "Splits.compute" in frames[-1]]
        self.assertEqual({frames.count("long/Parser.parse:9999") for frames in computing}, {400})

    def test_a_stack_that_is_slow_to_sample_keeps_its_weight(self):
        outcome = self.host("total,interval=100us,jstackdepth=32768", "deepStack")
        weights = self.weight_under("compute") + sum(w for frames, w in self.stacks() if frames == ["[backed_off]"])
        self.assertAlmostEqual(weights / facts(outcome)["compute"], 1, delta=0.15)
        self.assertAlmostEqual(share_in_profile(outcome.stderr), 1, delta=0.05)

    def test_nor_does_one_that_takes_longer_than_the_interval_freeze_its_thread(self):
        with mock.patch.dict(os.environ, LD_PRELOAD=str(BUILD / "tests/jvm/libwall-clock.so")):
            stderr = self.host("interval=100us,jstackdepth=32768", "deepStack").stderr
        self.assertRegex(stderr, r"sampling backed off \d{3,} times")

    @needs_jdk(11)
    def test_allocations_under_a_deep_stack_are_thinned_and_keep_their_bytes(self):
        outcome = self.host("alloc,jstackdepth=32768", "deepAllocations")
        self.assertIn("sampling backed off", outcome.stderr)
        self.assertAlmostEqual(self.weight_under("allocate") / facts(outcome)["allocate"], 1, delta=0.4)

    def test_nothing_is_written_below_a_small_stack(self):
        for walker in ["auto", "jvmti"]:
            self.assertEqual(facts(self.host(f"walker={walker}", "smallStack"))["overwritten"], 0)
            self.assertGreater(self.weight_under("computeOnSmallStack"), 10)

    def test_a_sample_inside_another_handler_on_its_small_stack(self):
        for walker in ["auto", "jvmti"]:
            self.host(f"walker={walker}", "smallSignalStack")
            self.assertGreater(self.weight_under("faultOnSmallSignalStack"), 10)

    @unittest.skipIf(JDK.version >= 20, "has no Thread.stop")
    def test_threads_that_define_classes_can_be_stopped(self):
        outcome = self.host("", "stopThreads")
        self.assertEqual(facts(outcome)["survivors"], 0)
        self.assertEqual(summary(outcome.stderr, "(loaders and hidden )?classes")["failed"], 0)


class Names(JvmTest):
    def names_under(self, method):
        return {frames[0].partition(" tid=")[0][1:] for frames, _ in self.stacks() if f"workloads/Hosts.{method}" in frames}

    def test_names_that_differ_after_15_bytes_each_have_their_own_samples(self):
        self.host("threads,interval=1ms", "renameForEachTask")
        self.assertEqual(self.names_under("firstTask"), {"Executor task launch worker for task 0"})
        self.assertEqual(self.names_under("secondTask"), {"Executor task launch worker for task 1"})
        self.assertEqual(self.names_under("namelessTask"), {""})

    def test_after_an_attach_they_have_the_part_that_is_sure(self):
        service = Service(self)
        self.assertTrue(service.attach("file=out.collapsed,threads,interval=1ms"))
        service.work("rename")
        self.assertEqual(service.finish(), 0)
        for number, task in enumerate(["firstTask", "secondTask"]):
            if JDK.version < 26:
                self.assertEqual(self.names_under(task), {"Executor task l…"})
            else:  # the kernel has a name's end too, so a reading may find the whole
                self.assertIn(self.names_under(task), [{f"Executo..task {number}"}, {f"Executor task launch worker for task {number}"}])


class Counts(JvmTest):
    def test_a_timer_that_is_denied_is_named(self):
        for call in ["timer_create", "timer_settime", "timer_settime again"]:
            with self.subTest(call), mock.patch.dict(os.environ, LD_PRELOAD=str(HOSTS), DENY=call):
                stderr = self.host("", "computeInThread").stderr
                self.assertIn(f"[no_timer]: {call.split()[0]}: Operation not permitted", stderr)
                lost = summary(stderr, r"\d+ samples lost")
                self.assertGreater(lost["no_timer"], 25)
                self.assertLess(lost.get("between_ticks", 0), 5)

    def test_the_time_of_a_thread_that_blocks_the_signal_goes_to_no_other(self):
        lost = summary(self.host("", "deafThread").stderr, r"\d+ samples lost")
        self.assertAlmostEqual(lost["no_signal"], 30, delta=5)

    def test_thousands_of_java_threads_add_up(self):
        stderr = self.host("interval=1ms", "manyThreads").stderr
        self.assertAlmostEqual(share_in_profile(stderr), 1, delta=0.05)
        self.assertNotIn("native", stderr)

    def test_a_pid_namespace_that_sees_the_outer_proc(self):
        java = [JDK.tool("java"), *JVM_OPTIONS, "-cp", JAR, agent("file=out.collapsed,interval=1ms")]
        command = ["timeout", "-s", "KILL", str(HANG_SECONDS), "unshare", "-rpf", "--kill-child", *java]
        outcome = subprocess.run([*command, "workloads.Hosts", "computeInThread"], cwd=self.directory,
                                 capture_output=True, text=True)
        if outcome.stderr.startswith("unshare:"):
            self.skipTest("needs a PID namespace")
        self.assertAlmostEqual(share_in_profile(outcome.stderr), 1, delta=0.05)
        self.assertRegex(" ".join(self.frames()), r"\[C[12] Comp")

    @needs_jdk(11)
    def test_the_summary_of_live_has_the_bytes_of_the_file(self):
        stderr = self.profile("live,alloc=64k,loop=100ms", "Splits", "collectOften", file="%n.collapsed").stderr
        last = max(self.directory.glob("*.collapsed"), key=lambda path: int(path.stem))
        self.assertEqual(sum(summary(stderr, "frames").values()), sum(weight for _, weight in self.stacks(last.name)))
