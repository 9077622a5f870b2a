"""The profile arrives however the process ends, and however slow its reader is."""

import os
import signal
import subprocess
import threading

from harness import HANG_SECONDS, HOSTS, JAR, JDK, JVM_OPTIONS, JvmTest, Service, agent, messages


class Ending(JvmTest):
    def start(self, *arguments, **options):
        process = subprocess.Popen([JDK.tool("java"), *JVM_OPTIONS, "-cp", JAR, agent("", HOSTS), *arguments],
                                   cwd=self.directory, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                   stderr=subprocess.PIPE, text=True, **options)
        watchdog = threading.Timer(HANG_SECONDS, process.kill)
        watchdog.start()
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        self.addCleanup(watchdog.cancel)
        return process


class Abrupt(Ending):
    def test_an_exit_that_the_jvm_knows_nothing_of(self):
        stderr = self.host("threads", "exitInNativeCode", status=7).stderr
        self.assertAlmostEqual(self.weight_under("compute"), 30, delta=5)
        self.assert_every_sample_is_written(stderr)

    def test_an_exit_on_running_out_of_memory_also_in_a_long_loop(self):
        ours = agent("file=%n-%t.collapsed,loop=1h")
        process = self.start("-XX:+ExitOnOutOfMemoryError", ours, "workloads.Hosts", "runOutOfMemory")
        self.assertEqual(process.stdout.readline(), "ready\n")
        self.wait_for(lambda: self.drafted("compute") >= 25)
        self.assertIn("Terminating due to", process.communicate("\n")[0])
        self.assertGreaterEqual(self.weight_under("compute"), 25)
        self.assertRegex(" ".join(path.name for path in self.directory.glob("*.collapsed")), r"^0-[\d-]+\.collapsed$")

    def drafted(self, method):
        try:
            return self.weight_under(method)
        except FileNotFoundError:
            return 0

    def test_sigkill_leaves_a_draft_and_a_finished_profile_replaces_it(self):
        services = {end: Service(self, agent(f"file={end}-%n.collapsed,interval=1ms")) for end in ["killed", "ended"]}
        for service in services.values():
            service.work()
        self.wait_for(lambda: len(list(self.directory.glob("*.collapsed"))) == 2)
        services["killed"].process.send_signal(signal.SIGKILL)
        self.assertEqual(services["ended"].finish(), 0)
        self.assertEqual(sorted(path.name for path in self.directory.glob("*.collapsed")),
                         ["ended-0.collapsed", "killed-0.collapsed"])
        self.assert_all_right(services["killed"].verdicts("killed-0.collapsed"))
        self.assert_every_sample_is_written(services["ended"].stderr, "ended-0.collapsed")


class Pipes(Ending):
    LARGE = ["workloads.Hosts", "largeProfile"]

    def assert_whole(self, profile, stderr):
        (self.directory / "out.collapsed").write_bytes(profile)
        self.assertGreater(len(profile), 1 << 20)
        self.assert_every_sample_is_written(stderr)

    def test_a_fifo_whose_reader_waits_or_comes_after_the_jvm_has_ended(self):
        fifo = self.directory / "fifo"
        os.mkfifo(fifo)
        for waits in [True, False]:
            process = self.start(agent("file=fifo,interval=1ms"), *self.LARGE)
            profile = fifo.read_bytes() if waits else None
            stderr = process.communicate()[1]
            self.assertEqual(process.returncode, 0, stderr)
            self.assert_whole(profile or fifo.read_bytes(), stderr)

    def test_a_descriptor_whose_reader_takes_nothing_of_a_loop_until_the_end(self):
        reading, writing = os.pipe()
        process = self.start(agent(f"file=/dev/fd/{writing},interval=1ms,loop=100ms"), *self.LARGE, pass_fds=[writing])
        os.close(writing)
        stderr = process.communicate()[1]
        self.assertEqual(process.returncode, 0, stderr)
        self.assertIn(stderr.count("is not ready"), (1, 2))
        with open(reading, "rb") as reader:
            self.assert_whole(reader.read(), stderr)

    def test_a_reader_that_has_gone_is_told_of(self):
        reading, writing = os.pipe()
        os.close(reading)
        process = self.start(agent(f"file=/dev/fd/{writing}"), "-version", pass_fds=[writing])
        os.close(writing)
        self.assertIn(f"cannot write /dev/fd/{writing}: Broken pipe", messages(process.communicate()[1]))
        self.assertEqual(process.returncode, 0)
