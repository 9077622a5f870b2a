"""What the agent leaves to its host: signals, memory, files and the right to start."""

import os
import signal
import subprocess
import zipfile
from contextlib import contextmanager
from unittest import mock

from harness import HANG_SECONDS, JAR, JDK, JVM_OPTIONS, NEIGHBOUR, JvmTest, Service, agent, facts
from harness import messages

MIB = 1 << 20
SMALL_JVM = ["-Xms16m", "-Xmx32m", "-XX:ReservedCodeCacheSize=16m"]


@contextmanager
def blocked(signals):
    """A JVM that starts meanwhile inherits the mask."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, signals)
    yield
    signal.pthread_sigmask(signal.SIG_SETMASK, before)


class LimitedTest(JvmTest):
    def limited(self, limit, *arguments):
        script = f'ulimit {limit} && exec timeout -s KILL {HANG_SECONDS} "$@"'
        command = ["bash", "-c", script, "-", JDK.tool("java"), *JVM_OPTIONS, "-cp", JAR, *arguments]
        return subprocess.run(command, cwd=self.directory, capture_output=True, text=True)


class Signals(LimitedTest):
    REAL_TIME = range(signal.SIGRTMIN, signal.SIGRTMAX + 1)

    def test_a_jvm_that_inherits_them_blocked_is_sampled(self):
        with blocked(self.REAL_TIME):
            self.profile("interval=1ms", "Lambdas")
        self.assertIn("workloads/Answer.burn", self.frames())

    def test_an_attach_to_one_takes_a_signal_that_is_not_blocked(self):
        with blocked([signal.SIGRTMAX - 4]):
            service = Service(self)
        self.assertTrue(service.attach("file=out,interval=1ms"))
        service.work()
        self.assertEqual(service.finish(), 0)
        self.assert_all_right(service.verdicts("out"))

    def test_or_says_why_there_are_no_stacks(self):
        with blocked(self.REAL_TIME):
            service = Service(self)
        self.assertTrue(service.attach("file=out,interval=1ms"))
        service.work()
        self.assertEqual(service.finish(), 0)
        self.assertRegex(messages(service.stderr)[0], r"the JVM has signal \d+ blocked")
        weights = {";".join(frames): weight for frames, weight in self.stacks("out")}
        self.assertGreater(weights["[JVM];[early]"], weights.get("[between_ticks]", 0))

    def test_it_moves_to_another_if_the_application_takes_its_own(self):
        outcome = self.neighbour("interval=1ms", "takeSignal")
        self.assertIn("something else has taken signal", outcome.stderr)
        self.assertEqual(facts(outcome)["later_signals"], 0)
        self.assertIn("workloads/Splits.compute", self.frames())

    def test_600_threads_leave_room_in_a_queue_of_512(self):
        outcome = self.limited("-i 512", agent("file=out"), "workloads.Neighbour", "closeChannel")
        self.assertEqual(outcome.returncode, 0, outcome.stderr)
        self.assertIn("a quarter of ulimit -i", outcome.stderr)


class Memory(LimitedTest):
    def extra(self, program, options):
        def measure(*ours):
            outcome = self.java(*SMALL_JVM, agent("", NEIGHBOUR), *ours, "workloads.Neighbour", program)
            self.assertEqual(outcome.status, 0, outcome.stderr)
            return facts(outcome)

        alone, beside = measure(), measure(agent(f"file=out,{options}"))
        if alone.get("is_locked") == 0:
            self.skipTest("may not lock memory")
        return {name: beside[name] - alone[name] for name in alone}

    def test_after_mlockall(self):
        self.assertLess(self.extra("lockedMemory", "threads,lines")["VmRSS"], 64 * MIB)

    def test_what_ulimit_d_counts_and_a_core_dump_holds(self):
        self.assertLess(self.extra("memory", "memlimit=2g")["VmData"], 64 * MIB)

    def test_it_starts_under_ulimit_v(self):
        program = ["workloads.Neighbour", "memory"]
        if self.limited("-v 4000000", *program).returncode != 0:
            self.skipTest("this JVM does not start there even alone")
        outcome = self.limited("-v 4000000", agent("file=out.collapsed,interval=1ms"), *program)
        self.assertEqual(outcome.returncode, 0, outcome.stdout + outcome.stderr)
        self.assertIn("workloads/Splits.compute", self.frames())


class Files(JvmTest):
    def contents(self):
        return {path.name: path.read_text() for path in self.directory.glob("*.collapsed")}

    def test_a_restart_keeps_the_files_of_the_run_before(self):
        for pattern in ["cpu-%n.collapsed", "cpu-%t.collapsed"]:
            self.profile("loop=50ms", "Lambdas", file=pattern)
            first = self.contents()
            self.profile("loop=50ms", "Lambdas", file=pattern)
            self.assertLess(first.items(), self.contents().items())

    def test_a_rotation_replaces_the_oldest_even_after_a_restart(self):
        self.profile("loop=20ms", "Lambdas", file="cpu-%n{3}.collapsed")
        self.assertEqual(sorted(self.contents()), [f"cpu-{n}.collapsed" for n in range(3)])
        for number, time in enumerate([200, 100, 300]):
            (self.directory / f"cpu-{number}.collapsed").write_text("old 1\n")
            os.utime(self.directory / f"cpu-{number}.collapsed", (time, time))
        self.profile("", "Lambdas", file="cpu-%n{3}.collapsed")
        self.assertEqual([name for name, text in self.contents().items() if text != "old 1\n"], ["cpu-1.collapsed"])

    def test_a_dump_takes_no_sample_and_no_number_from_the_series(self):
        service = Service(self, agent("file=%n.collapsed,loop=1h,interval=1ms"))
        for command in ["dump,file=aside", "dump", "dump,file=aside"]:
            service.work()
            self.assertTrue(service.attach(command))
        self.assertFalse(service.attach("dump,include=nothing"))
        self.assertEqual(service.finish(), 0)
        self.assertEqual(sorted(self.contents()), ["0.collapsed", "1.collapsed"])
        self.assert_all_right(service.verdicts("aside"))
        self.assert_every_sample_is_written(service.stderr)


class Starting(JvmTest):
    def test_given_twice_the_command_line_wins_with_a_warning(self):
        with mock.patch.dict(os.environ, JAVA_TOOL_OPTIONS=agent("file=inherited")):
            outcome = self.profile("interval=1ms", "Lambdas")
        self.assertIn("given twice", messages(outcome.stderr)[0])
        self.assertEqual(os.listdir(self.directory), ["out.collapsed"])
        self.assertIn("workloads/Answer.burn", self.frames())

    def test_a_dump_before_the_jvm_has_started_does_no_harm(self):
        with zipfile.ZipFile(self.directory / "waits.jar", "w") as jar:
            jar.writestr("META-INF/MANIFEST.MF", "Premain-Class: workloads.Service\n")
        service = Service(self, "-javaagent:waits.jar", agent("file=out,interval=1ms"))
        self.assertFalse(service.attach("dump"))
        service.work("go on")
        service.work("work in main")
        self.assertEqual(service.finish(), 0)
        self.assert_all_right(service.verdicts("out"))

    def test_a_jcmd_that_inherits_the_agent_writes_no_profile(self):
        with mock.patch.dict(os.environ, JAVA_TOOL_OPTIONS=agent("file=out")):
            outcome = self.tool("jcmd", "-l")
        self.assertRegex(" ".join(messages(outcome.stderr)), r"^not profiling \S*JCmd")
        self.assertEqual(os.listdir(self.directory), [])

    def test_an_exit_that_runs_no_hook_is_warned_of_where_no_draft_can_be_written(self):
        exits, does_not = "-XX:+ExitOnOutOfMemoryError", "-XX:-ExitOnOutOfMemoryError"
        for flags, file, warns in [([exits], "/dev/null", True), ([exits], "out", False), ([exits, does_not], "/dev/null", False)]:
            outcome = self.java(*flags, agent(f"file={file}"), "-version")
            self.assertEqual("use loop=" in messages(outcome.stderr)[0], warns, outcome.stderr)

    def test_an_extension_of_another_format_is_warned_of(self):
        for file in ["p.jfr", "p.SVG"]:
            outcome = self.java(agent(f"file={file}"), "-version")
            self.assertIn(f"{file} will be collapsed stacks", messages(outcome.stderr)[0])
            self.assertIn("[JVM]", self.frames(file))
