"""Starting, attaching, stopping, and what goes wrong on the way."""

import json
import os
import re
import subprocess
import unittest

from harness import HANG_SECONDS, JDK, SOURCE, JvmTest, Service, agent, messages, summary
from harness import needs_jdk, needs_unloading

BAD_OPTIONS = {
    "fiel=x": "unknown option 'fiel'",
    "interval=fast": "bad interval 'fast'",
    "interval=10": "bad interval '10'",
    "interval=0ms": "bad interval '0ms'",
    "interval=-1ms": "bad interval '-1ms'",
    "interval=99999999999999999999999s": "bad interval",
    "interval": "interval needs a value",
    "reclaim=no": "reclaim takes no value",
    "file=a,file=b": "file is given twice",
    "event=wall": "unknown event 'wall'",
    "cstack=vm": "async-profiler's 'cstack' is not supported",
    "interval=1.2.3ms": "bad interval",
    "interval=1e3ms": "bad interval",
    "loop=12:00:00": "bad loop",
    "jstackdepth=0": "bad jstackdepth '0'",
    "jstackdepth=10/20": "bad jstackdepth '10/20'",
    "shared,provoke": "leave out shared",
    "cpu,live": "live does not go with event=cpu",
    "collapsed,flamegraph": "only one of",
    "quiet,verbose": "only one of",
    "alloc=": "alloc needs a value",
    "include=" + "x" * 5000: "too long",
    "file=%n{0}": "bad file name",
    "file=%n{3": "bad file name",
    "walker=fast": "unknown walker 'fast'",
    "event=cpu,alloc=1m": "alloc= does not go with event=cpu",
    "event=alloc,interval=1ms": "interval= is for event=cpu",
    "alloc=2g": "bad alloc '2g'",
    "retain,heldlimit=1m": "retain keeps every name",
    "reclaim,retain": "retain keeps every name",
    "loop=1s,file=100%%n": "loop= needs %n",
    "file=same,report=same": "report= needs a name of its own",
    "start,stop": "only one of",
    "dump": "not profiling",
    "stop,lines": "lines goes with start",
    "file=missing/out": "cannot write missing/out: No such file or directory",
    "report=missing/out": "cannot write missing/out",
    "file=.": "not a regular file",
    "file=out%": "bad file name",
    "file=" + "x" * 5000: "too long",
    "new\nline": "unknown option 'new?line'",
}


class Launch(JvmTest):
    def assert_refused(self, options, cause, *jvm_options):
        outcome = self.java(*jvm_options, agent(options), "workloads.Lambdas")
        self.assertEqual((outcome.status, outcome.stdout), (1, ""))
        self.assertEqual(len(messages(outcome.stderr)), 1, outcome.stderr)
        self.assertIn(cause, messages(outcome.stderr)[0])
        self.assertEqual(os.listdir(self.directory), [])

    def test_a_bad_option_is_one_line_and_no_jvm(self):
        for options, cause in BAD_OPTIONS.items():
            with self.subTest(options[:40]):
                self.assert_refused(options, cause)

    def test_a_file_that_is_a_mount_point(self):
        (self.directory / "out").touch()
        script = 'mount --bind out out || exit 77; exec "$@"'
        command = ["timeout", "-s", "KILL", str(HANG_SECONDS), "unshare", "-rm", "sh", "-c", script,
                   "-", JDK.tool("java"), agent("file=out"), "-version"]
        outcome = subprocess.run(command, cwd=self.directory, capture_output=True, text=True)
        if outcome.returncode == 77 or outcome.stderr.startswith("unshare:"):
            self.skipTest("needs a mount namespace")
        self.assertEqual(outcome.returncode, 1)
        self.assertIn("it is a mount point", outcome.stderr)

    @unittest.skipIf(JDK.version >= 11, "needs JDK 8")
    def test_an_event_that_the_jdk_lacks(self):
        self.assert_refused("event=alloc", "needs JDK 11")

    def test_a_walker_that_is_forced_does_not_fall_back(self):
        self.assert_refused("walker=hotspot", "cannot use walker=hotspot", "-Xcheck:jni", "-Xrs")

    def test_help_lists_the_documented_options(self):
        outcome = self.java(agent("help"), "workloads.Lambdas")
        self.assertEqual((outcome.status, outcome.stdout), (0, ""))
        listed = re.findall(r"^methodid:   (\w+)", outcome.stderr, re.MULTILINE)
        manual = (SOURCE / "docs/agent.md").read_text().split("## Options")[1].split("##")[0]
        self.assertEqual(listed, re.findall(r"^\| `(\w+)", manual, re.MULTILINE))

    def test_version(self):
        outcome = self.java(agent("version"), "workloads.Lambdas")
        self.assertEqual((outcome.status, outcome.stdout), (0, ""))
        header = (SOURCE / "include/methodid/methodid.h").read_text()
        self.assertIn(f'#define MID_VERSION "{messages(outcome.stderr)[0]}"', header)

    def test_no_options(self):
        outcome = self.java(agent("").rstrip("="), "workloads.Lambdas")
        self.assertEqual((outcome.status, outcome.stdout), (0, ""))
        self.assertRegex(" ".join(os.listdir(self.directory)), r"^profile-\d+\.collapsed$")


class Exit(JvmTest):
    def check(self, end, status):
        service = Service(self, agent("file=out.collapsed,interval=1ms"))
        service.work()
        end(service)
        self.assertEqual(service.process.wait(), status)
        self.assert_all_right(service.verdicts("out.collapsed"))

    def test_sigterm(self):
        self.check(lambda service: service.process.terminate(), 143)

    def test_system_exit(self):
        self.check(lambda service: service.send("exit"), 3)

    @needs_unloading
    def test_the_report_names_the_holder_and_the_classes(self):
        self.workload("loaders", 1000, agent("file=out,interval=1ms,report=report.json"))
        report = json.loads((self.directory / "report.json").read_text())
        held = [cause for cause in report["causes"] if cause["cause"] == "held"]
        self.assertEqual([cause["agent"] for cause in held], ["methodid-agent"])
        self.assertGreater(held[0]["bytes"], 0)
        self.assertRegex(" ".join(each["name"] for each in report["largest_classes"]), r"^(\S+ ){9}\S+$")
        self.assertIn("workloads/Generated", str(report["largest_classes"]))

    def test_a_full_disk_is_reported_and_keeps_the_exit_status(self):
        outcome = self.profile("", "Lambdas", file="/dev/full")
        self.assertIn("cannot write /dev/full: No space left on device", messages(outcome.stderr))


class Attach(JvmTest):
    def weight(self, file):
        return sum(weight for _, weight in self.stacks(file))

    def test_start_dump_and_stop_repeatedly_on_a_thread_that_already_runs(self):
        service = Service(self)
        for round, mode in enumerate(["start,reclaim", "walker=jvmti", "lines"]):
            self.assertTrue(service.attach(f"{mode},file=round{round},interval=1ms,threads"))
            service.work()
            self.assertTrue(service.attach("dump,file=dumped"))
            service.work()
            self.assertTrue(service.attach("stop"))
            self.assert_all_right(service.verdicts("dumped"))
            self.assert_all_right(service.verdicts(f"round{round}"))
            self.assertGreater(self.weight(f"round{round}"), self.weight("dumped"))
            stacks = self.stacks(f"round{round}")
            roots = {frames[0] for frames, _ in stacks if "Answer.burn" in frames[-1]}
            self.assertRegex(" ".join(roots), r"^\[early tid=\d+\]$")
        service.work()
        self.assertEqual(service.finish(), 0)

    def test_threads_that_end_between_two_sessions_do_not_crash_the_next(self):
        service = Service(self)
        for _ in range(4):
            service.work("start threads")
            self.assertTrue(service.attach("file=out"))
            self.assertTrue(service.attach("stop"))
            service.work("end threads")
        self.assertEqual(service.finish(), 0)

    def test_the_applications_own_log_is_not_replaced(self):
        service = Service(self)
        self.assertFalse(service.attach("file=/dev/stderr"))
        self.assertIn("the application's own output", service.stderr)
        self.assertEqual(service.finish(), 0)

    @needs_jdk(11)
    def test_allocations_can_be_sampled_again(self):
        service = Service(self, "-Dallocate=true", agent("alloc=64k,file=first"))
        service.work()
        self.assertTrue(service.attach("stop"))
        self.assertTrue(service.attach("alloc=64k,file=second"))
        service.work()
        self.assertEqual(service.finish(), 0)
        self.assert_all_right(service.verdicts("first"))
        self.assert_all_right(service.verdicts("second"))

    def test_the_jvm_runs_on_after_each_error(self):
        service = Service(self)
        self.assertFalse(service.attach("file=missing/out"))
        self.assertFalse(service.attach("stop"))
        self.assertTrue(service.attach("file=out,interval=1ms"))
        self.assertFalse(service.attach("file=other"))
        self.assertEqual(len(messages(service.stderr)), 3)
        service.work()
        self.assertFalse(service.attach("stop,file=missing/out"))
        self.assertTrue(service.attach("stop"))
        self.assert_all_right(service.verdicts("out"))
        self.assertEqual(service.finish(), 0)


class Loop(JvmTest):
    @needs_unloading
    def test_written_names_are_freed_while_sampling_goes_on(self):
        service = Service(self, agent("file=%n.collapsed,loop=50ms,interval=1ms,verbose"))
        for _ in range(3):
            service.work()

        def all_are_freed():
            lines = re.findall(r"methods: \d+ live, 0 retained, (\d+) freed", service.stderr)
            return any(int(freed) >= 100 for freed in lines)

        self.wait_for(all_are_freed)
        self.assertEqual(service.finish(), 0)
        self.assert_all_right(service.verdicts("*.collapsed"))

    def test_a_failed_write_keeps_its_samples_for_the_next(self):
        files, away = self.directory / "files", self.directory / "away"
        files.mkdir()
        service = Service(self, agent("file=files/%n.collapsed,loop=50ms,interval=1ms,provoke"))
        files.rename(away)
        service.work()
        failures = service.stderr.count("cannot write files/")
        self.wait_for(lambda: service.stderr.count("cannot write files/") >= failures + 2)
        away.rename(files)
        self.assertEqual(service.finish(), 0)

        self.assert_all_right(service.verdicts("files/*.collapsed"))
        self.assert_every_sample_is_written(service.stderr, "files/*.collapsed")
        numbers = sorted(int(path.stem) for path in files.glob("*.collapsed"))
        self.assertEqual(numbers, list(range(len(numbers))))

    @needs_jdk(11)
    def test_memlimit_holds_while_writes_fail(self):
        (self.directory / "files").mkdir()
        options = "file=files/%n.collapsed,loop=20ms,alloc=1k,memlimit=4m,reclaim"
        service = Service(self, "-Dallocate=true", agent(options))
        (self.directory / "files").rename(self.directory / "away")
        service.work("many stacks")
        self.assertEqual(service.finish(), 0)
        self.assertIn("did not fit in the profile", service.stderr)
        self.assertLess(summary(service.stderr, "bytes")["agent"], 5 * (4 << 20))
