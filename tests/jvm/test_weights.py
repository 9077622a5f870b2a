"""The profile's split of CPU time and of bytes, on programs that know their true one."""

import os
import re
import zipfile

from harness import JDK, SOURCE, JvmTest, Service, agent, facts, needs_jdk


class WeightTest(JvmTest):
    def assert_split(self, truth, first, second, points=10):
        weights = [self.weight_under(first), self.weight_under(second)]
        true_share = truth[first] / (truth[first] + truth[second])
        self.assertAlmostEqual(weights[0] / sum(weights), true_share, delta=points / 100)
        self.assertAlmostEqual(sum(weights) / (truth[first] + truth[second]), 1, delta=0.15)


class CpuTime(WeightTest):
    def test_long_system_calls_get_their_share(self):
        outcome = self.profile("total", "Splits", "longSystemCalls")
        self.assert_split(facts(outcome), "readAll", "compute")

    def test_short_threads_get_their_share(self):
        for interval in ["10ms", "1ms"]:
            with self.subTest(interval):
                outcome = self.profile(f"total,interval={interval}", "Splits", "shortThreads")
                self.assert_split(facts(outcome), "inShortThread", "inMain")

    def test_with_the_jvms_own_threads_the_profile_adds_up_to_the_process(self):
        before = os.times()
        outcome = self.profile("total,interval=1ms", "Splits", "collectOften")
        after = os.times()
        process = 1e9 * sum(after[i] - before[i] for i in (2, 3))
        stacks = self.stacks()
        self.assertAlmostEqual(sum(weight for _, weight in stacks) / process, 1, delta=0.1)
        of_jvm = {frames[1]: weight for frames, weight in stacks if frames[0] == "[JVM]"}
        true_share = 1 - facts(outcome)["java"] / process
        self.assertAlmostEqual(sum(of_jvm.values()) / process, true_share, delta=0.1)
        self.assertRegex(" ".join(of_jvm), r"\[C[12] Comp(ilerThre|\.\.hread)")  # JDK 26 cuts the middle
        said = re.search(r"profile has ([\d.]+) s of the process's ([\d.]+) s", outcome.stderr)
        self.assertAlmostEqual(float(said[1]) / float(said[2]), 1, delta=0.05)
        self.assertNotIn("missing", outcome.stderr)

    def test_so_it_does_with_native_threads_that_end_within_a_second(self):
        self.assertNotIn("missing", self.neighbour("", "nativeThreads").stderr)
        of_natives = [weight for frames, weight in self.stacks() if frames[-1] in ("[unseen_threads]", "[native worker]")]
        self.assertAlmostEqual(sum(of_natives), 60, delta=10)

    def test_a_thread_that_renames_itself_has_each_name_in_its_time(self):
        self.profile("threads,interval=1ms", "Splits", "rename")
        for method, name in [("before", "pool-1-thread-1"), ("after", "a worker with a new and long name")]:
            roots = {frames[0] for frames, _ in self.stacks() if f"workloads/Splits.{method}Renaming" in frames}
            self.assertRegex(" ".join(roots), rf"^\[{name} tid=\d+\]$")


class BesideOthers(WeightTest):
    def assert_stacks_survive(self, milliseconds=1000):
        self.assertAlmostEqual(self.weight_under("compute") / milliseconds, 1, delta=0.05)

    def test_a_profiler_whose_signal_comes_together_with_ours(self):
        outcome = self.neighbour("interval=1ms", "secondProfiler")
        self.assert_stacks_survive()
        self.assertGreater(facts(outcome)["signals"], 90)

    @needs_jdk(11)
    def test_the_flight_recorder(self):
        recorder = "-XX:StartFlightRecording=filename=out.jfr,settings=profile"
        self.java(recorder, agent("file=out.collapsed,interval=1ms"), "workloads.Splits", "plain")
        self.assert_stacks_survive()

    @needs_jdk(25)
    def test_its_cpu_time_sampler(self):
        recorder = "-XX:StartFlightRecording=filename=out.jfr,jdk.CPUTimeSample#enabled=true"
        self.java(recorder, agent("file=out.collapsed,interval=1ms"), "workloads.Splits", "plain")
        self.assert_stacks_survive()
        counts = self.tool("jfr", "summary", "out.jfr").stdout
        self.assertGreater(int(re.search(r"jdk.CPUTimeSample +(\d+)", counts)[1]), 0)

    def test_a_java_agent_that_comes_first_and_takes_long_is_named_as_the_cause(self):
        with zipfile.ZipFile(self.directory / "slow.jar", "w") as jar:
            jar.writestr("META-INF/MANIFEST.MF", "Premain-Class: workloads.Splits\n")
        ours, slow = agent("file=out.collapsed,interval=1ms"), "-javaagent:slow.jar"
        self.assertIn("premain of a -javaagent", self.java(slow, ours, "workloads.Lambdas").stderr)
        self.assertGreaterEqual(dict((tuple(f), w) for f, w in self.stacks())["[JVM]", "[start_up]"], 1000)
        self.assertNotIn("premain", self.java(ours, slow, "workloads.Lambdas").stderr)
        self.assert_stacks_survive()


@needs_jdk(11)
class Bytes(WeightTest):
    def test_threads_that_drew_their_first_distance_before_the_attach(self):
        service = Service(self)
        service.work("start allocators")
        self.assertTrue(service.attach("alloc=32m,file=out.collapsed"))
        service.work("end threads")
        self.assertEqual(service.finish(), 0)
        # About 11 samples of 32 MiB, by chance. At that weight the first 100 would be 3,300 MB.
        self.assertTrue(40e6 < self.weight_under("allocateFourMegabytes") < 1100e6)

    def test_interleaved_sizes_are_no_more_biased_than_the_manual_says(self):
        outcome = self.profile("alloc", "Splits", "interleavedArrays")
        self.assert_split(facts(outcome), "smallArrays", "largeArray", 5 if JDK.version >= 25 else 16)

    @needs_jdk(28)
    def test_value_objects_are_counted_but_cannot_be_followed(self):
        program = ["--enable-preview", "--source", str(JDK.version), SOURCE / "tests/jvm/programs/Values.java"]
        self.java(agent("file=out.collapsed,alloc"), *program)
        boxes = sum(weight for frames, weight in self.stacks() if frames[-1] == "Values$Box_[i]")
        self.assertGreater(boxes, 10_000_000 * 24)
        self.assertIn("[no_identity]", self.java(agent("file=out.collapsed,live"), *program).stderr)
