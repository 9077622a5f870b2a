"""The profile arrives however the process ends, and however slow its reader is."""

import contextlib
import os
import signal
import subprocess
import threading
import tty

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

    def test_an_exit_on_running_out_of_memory_and_its_draft_is_not_in_a_loops_series(self):
        (self.directory / "out").write_text("of.AnEarlierRun 1\n")
        for flag, options, name, status in [("-XX:+ExitOnOutOfMemoryError", "file=out", "out", 3),
                                            ("-XX:OnOutOfMemoryError=kill -9 %p", "file=%n,loop=1h", "0.draft", -9)]:
            process = self.start(flag, agent(options), "workloads.Hosts", "runOutOfMemory")
            self.assertEqual(process.stdout.readline(), "ready\n")
            self.wait_for(lambda: self.weight_under("compute", name) >= 25)
            process.communicate("\n")
            self.assertEqual(process.returncode, status)
            self.assertGreaterEqual(self.weight_under("compute", name), 25)
        self.assertFalse((self.directory / "0").exists())

    def test_a_draft_has_each_sample_once_after_other_drafts_and_a_dump(self):
        service = Service(self, "-XX:+ExitOnOutOfMemoryError", agent("file=out,interval=1ms"))
        for dumps in [False, True, False]:
            service.work()
            self.assertTrue(not dumps or service.attach("dump,file=so-far"))
            for _ in range(2):
                (self.directory / "out").unlink(missing_ok=True)
                self.wait_for((self.directory / "out").exists)
        drafted = self.weight_under("burn", "out")
        self.assertGreater(drafted, self.weight_under("burn", "so-far"))
        self.assertEqual(service.finish(), 0)
        self.assertEqual(self.weight_under("burn", "out"), drafted)

    def test_an_earlier_runs_profile_has_gone_when_a_program_that_may_end_so_starts(self):
        (self.directory / "out").write_text("of.AnEarlierRun 1\n")
        service = Service(self, "-XX:+ExitOnOutOfMemoryError", agent("file=out"))
        self.assertNotIn("AnEarlierRun", (self.directory / "out").read_text())
        self.assertEqual(service.finish(), 0)

    def test_sigkill_leaves_a_draft_which_replaces_no_file_and_gives_way_to_the_profile(self):
        (self.directory / "older").write_text("kept 1\n")
        files = {"killed": "killed-%n", "ended": "ended-%n", "stopped": "older"}
        services = {end: Service(self, agent(f"file={file},interval=1ms")) for end, file in files.items()}
        services["killed"].work()
        self.wait_for(lambda: {"killed-0", "ended-0", "older.draft"} <= set(os.listdir(self.directory)))
        self.wait_for(lambda: self.weight_under("burn", "killed-0"))
        services["killed"].process.send_signal(signal.SIGKILL)
        self.assertEqual(services["ended"].finish(), 0)
        self.assertTrue(services["stopped"].attach("stop,file=elsewhere"))
        written = {name for name in os.listdir(self.directory) if not name.endswith((".tmp", "stderr"))}
        self.assertEqual(written, {"killed-0", "ended-0", "older", "elsewhere"})
        self.assertEqual((self.directory / "older").read_text(), "kept 1\n")
        self.assert_all_right(services["killed"].verdicts("killed-0"))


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
            process = self.start(agent("file=fifo,interval=1ms,loop=100ms"), *self.LARGE)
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
        self.assertEqual(stderr.count("is not ready"), 1)
        with open(reading, "rb") as reader:
            self.assert_whole(reader.read(), stderr)

    def test_a_late_reader_gets_only_the_last_of_the_files_that_have_all_samples(self):
        os.mkfifo(self.directory / "fifo")
        service = Service(self, agent("file=fifo,flamegraph"))
        self.assertTrue(service.attach("dump"))
        self.assertEqual(service.finish(), 0)
        self.assertEqual((self.directory / "fifo").read_text().lower().count("<!doctype"), 1)

    def test_a_terminal_that_is_not_read_does_not_hold_up_the_exit(self):
        master, terminal = os.openpty()
        tty.setraw(terminal)
        process = self.start(agent(f"file={os.ttyname(terminal)},interval=1ms"), *self.LARGE)
        stderr = process.communicate()[1]
        self.assertEqual(process.returncode, 0, stderr)
        os.close(terminal)
        profile = b""
        with open(master, "rb", buffering=0) as reader, contextlib.suppress(OSError):  # its end is an EIO
            while part := reader.read(1 << 16):
                profile += part
        self.assert_whole(profile, stderr)

    def test_a_slow_reader_outside_a_container_whose_first_process_ends_with_the_jvm(self):
        java = [JDK.tool("java"), *JVM_OPTIONS, "-cp", JAR, agent("", HOSTS), agent("file=/dev/stdout,interval=1ms"), *self.LARGE]
        script = 'timeout -s KILL "$0" unshare -rpf --kill-child sh -c \'"$@"; exit\' sh "$@" | { head -c 1; sleep 2; cat; }'
        outcome = subprocess.run(["sh", "-c", script, str(HANG_SECONDS), *java], capture_output=True, cwd=self.directory)
        if outcome.stderr.startswith(b"unshare:"):
            self.skipTest("no PID namespaces")
        self.assert_whole(outcome.stdout, outcome.stderr.decode())

    def test_a_reader_that_has_gone_is_told_of(self):
        reading, writing = os.pipe()
        os.close(reading)
        process = self.start(agent(f"file=/dev/fd/{writing}"), "-version", pass_fds=[writing])
        os.close(writing)
        self.assertIn(f"cannot write /dev/fd/{writing}: Broken pipe", messages(process.communicate()[1]))
        self.assertEqual(process.returncode, 0)

    def test_a_descriptor_of_a_file_is_written_to_unless_it_is_one_that_the_jvm_reads(self):
        for mode, status in [("r", 1), ("a", 0)]:
            (self.directory / "given").write_text("kept 1\n")
            with (self.directory / "given").open(mode) as given:
                process = self.start(agent(f"file=/dev/fd/{given.fileno()}"), "-version", pass_fds=[given.fileno()])
                self.assertEqual("not open for writing" in process.communicate()[1], mode == "r")
            self.assertEqual(process.returncode, status)
            self.assertEqual((self.stacks("given")[0], "[JVM]" in self.frames("given")), ((["kept"], 1), mode == "a"))
