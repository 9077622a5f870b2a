"""The preloaded profiler. Usage: test_preload.py LIBRARY BUSY FIRST_PLUGIN OTHER_PLUGIN [TEST...]"""

import gzip
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from collections import Counter
from pathlib import Path

LIBRARY, BUSY, *PLUGINS = (str(Path(path).resolve()) for path in sys.argv[1:5])
QEMU = shlex.split(os.environ.get("MESON_EXE_WRAPPER", ""))
# A burner's CPU time, however busy the machine is. Under qemu the first sample is so slow that sampling backs off.
MILLISECONDS = 1500 if QEMU else 200
SAMPLES = range(MILLISECONDS * 3 // 4, MILLISECONDS * 19 // 10)


class Preload(unittest.TestCase):
    def setUp(self):
        holder = tempfile.TemporaryDirectory(prefix="100%d-")
        self.addCleanup(holder.cleanup)
        self.here = Path(holder.name)

    def start(self, options, *command):
        environment = {**os.environ, "METHODID_OPTIONS": options, "BUSY_MILLISECONDS": str(MILLISECONDS)}
        if QEMU:
            command = (*QEMU, "-E", f"LD_PRELOAD={LIBRARY}", *command)
        else:
            environment["LD_PRELOAD"] = LIBRARY
        process = subprocess.Popen(command, cwd=self.here, env=environment, text=True,
                                   stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def profile(self, options, *command, status=0):
        process = self.start(options, *command)
        self.output, self.messages = process.communicate(timeout=120)
        self.assertEqual(process.returncode, status, self.messages)

    def files(self):
        return sorted(path.name for path in self.here.iterdir())

    def stacks(self, pattern="cpu.txt"):
        counts = Counter()
        for path in self.here.glob(pattern):
            for line in path.read_text().splitlines():
                stack, weight = line.rsplit(" ", 1)
                counts[stack] += int(weight)
        return counts

    def weight(self, text, pattern="cpu.txt"):
        return sum(weight for stack, weight in self.stacks(pattern).items() if re.search(text, stack))

    def test_stacks_are_whole_and_have_none_of_its_own_frames(self):
        self.profile("file=cpu.txt,interval=1ms", BUSY, "chdir")
        self.assertIn(self.weight(r"^_start;.*;main;in_main(;|$)"), SAMPLES, self.stacks())
        self.assertEqual(self.weight("on_signal|take_sample|restore_rt"), 0)
        self.assertRegex(self.messages, rf"cpu.txt, with {self.weight('')} samples\n.* for \d\.\d\d s of its \d\.\d\d s")

    def test_the_default_file_has_the_pid_and_quiet_is_quiet(self):
        self.profile(" quiet", BUSY, "plain")
        self.assertRegex(" ".join(self.files()), r"^profile-\d+\.collapsed$")
        self.assertIn(self.weight("in_main", "*"), range(15, 38))
        self.assertEqual(self.messages, "")

    def assert_plugins_are_named(self, pattern="cpu.txt"):
        right = self.weight(r";first_caller@caller.c:9;in_first@|;other_caller@caller.c:9;in_other@", pattern)
        self.assertEqual(right, self.weight("in_first|in_other", pattern), self.stacks(pattern))
        self.assertGreater(right, 100)

    def test_deleted_plugins_have_their_names_and_lines(self):
        self.profile("file=cpu.txt,interval=1ms,lines", BUSY, "reload", *PLUGINS, "20", "20")
        self.assert_plugins_are_named()

    def test_a_loop_has_each_sample_once(self):
        self.profile("file=cpu-%n.txt,interval=1ms,lines,loop=50ms", BUSY, "reload", *PLUGINS, "20", "20")
        self.assert_plugins_are_named("cpu-*.txt")
        self.assertGreater(len(self.files()), 1)
        in_all = float(re.search(r"samples for (\S+) s", self.messages)[1])
        self.assertAlmostEqual(in_all, self.weight("", "cpu-*.txt") / 1000, delta=0.0051)
        self.assertLess(self.weight("in_first|in_other", "cpu-*.txt"), 760)

    def test_more_plugins_than_it_keeps_until_the_end(self):
        self.profile("file=cpu.txt,interval=1ms,lines", BUSY, "reload", *PLUGINS, "4", "600")
        self.assert_plugins_are_named()

    def test_unloaded_frames_are_purple(self):
        self.profile("file=cpu.html,interval=1ms", BUSY, "reload", *PLUGINS, "20", "4")
        head, digits = re.search(r'id="profile"[^>]*>(.*)\n(.*?)<', (self.here / "cpu.html").read_text()).groups()
        numbers = [sum((ord(digit) - 63) % 32 << 5 * i for i, digit in enumerate(number))
                   for number in re.findall(r"[_-~]*[?-^]", digits)]
        name, colours = "", set()
        for ending, number in zip(json.loads(head)["names"], numbers):
            name = name[: number // 32] + ending
            colours.add((name, number % 4))
        self.assertEqual({name for name, colour in colours if colour == 1} - {"__do_global_dtors_aux"},
                         {"first_caller", "other_caller"} | {name for name, _ in colours if name.startswith("plugin.so+")})
        self.assertIn(("main", 0), colours)

    def test_pprof(self):
        self.profile("file=cpu.pb.gz,interval=1ms", BUSY, "plain")
        self.assertIn(b"busy.c", gzip.decompress((self.here / "cpu.pb.gz").read_bytes()))
        if shutil.which("go"):
            top = subprocess.run(["go", "tool", "pprof", "-top", "-cum", "cpu.pb.gz"], cwd=self.here, capture_output=True, text=True)
            self.assertRegex(top.stdout, r"(?s)File: busy.* in_main\n", top.stderr)

    def test_threads_are_sampled_even_if_they_start_with_signals_blocked(self):
        self.profile("file=cpu.txt,interval=1ms", BUSY, "threads")
        self.assertIn(self.weight(";run_thread;in_thread") // 3, SAMPLES)
        self.assertEqual(self.weight("run_sampled|truncated.*in_thread"), 0)

    def test_the_process_ends_with_its_own_last_thread(self):
        self.profile("file=cpu.txt,interval=1ms", BUSY, "pthread_exit")
        self.assertIn(self.weight("in_thread"), SAMPLES)

    def test_a_child_has_a_file_of_its_own(self):
        self.profile("file=cpu.txt,interval=1ms", BUSY, "fork")
        childs = f"cpu.{self.output.strip()}.txt"
        self.assertEqual(self.files(), [childs, "cpu.txt"])
        self.assertIn(self.weight("in_main"), SAMPLES)
        self.assertIn(self.weight("in_child", childs), SAMPLES)
        self.assertEqual(self.weight("in_main", childs) + self.weight("in_child"), 0)

    def test_children_may_reset_every_signal(self):
        self.profile("file=cpu.txt,interval=1ms", BUSY, "spawn")
        self.assertGreater(self.weight("in_child", "cpu.*.txt"), 30)
        self.assertIn(self.weight("in_thread"), SAMPLES)

    def test_an_exec_loses_nothing(self):
        self.profile("file=cpu.txt,interval=1ms", BUSY, "exec")
        self.assertIn(self.weight("in_main", "cpu.before-exec-*.txt"), SAMPLES)
        self.assertIn(self.weight("after_exec"), SAMPLES)

    def test_the_programs_of_a_script_do_not_replace_each_others_files(self):
        for shell in ("sh", "bash"):
            self.profile(f"file={shell}.txt,interval=1ms", shell, "-c", '"$0" plain; "$0" plain; exit 3', BUSY, status=3)
            self.assertIn(self.weight("in_main", f"{shell}.*.txt") // 2, SAMPLES)

    def test_a_killed_process_leaves_its_draft(self):
        process = self.start("file=cpu.txt,interval=1ms", BUSY, "pause")
        deadline = time.monotonic() + 120
        while self.weight("in_main") not in SAMPLES and time.monotonic() < deadline:
            time.sleep(0.1)
        process.kill()
        self.assertIn(self.weight("in_main"), SAMPLES)

    def test_a_request_to_end_has_the_file_written_first(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            self.profile(f"file={number}.txt,interval=1ms", BUSY, "raise", str(int(number)), status=-number)
            self.assertIn(self.weight("in_main", f"{number}.txt"), SAMPLES)

    def test_the_programs_own_faults_are_its_own(self):
        self.profile("file=cpu.txt,interval=1ms", BUSY, "fault", status=-signal.SIGSEGV)
        self.assertEqual(self.output, "was default, handled\n")

    def test_a_program_that_handles_the_timers_signal_gets_only_its_own(self):
        self.profile("file=cpu.txt,interval=1ms", BUSY, "urgent")
        self.assertIn(self.weight("in_main"), SAMPLES)

    def test_a_wait_for_any_signal_gets_none_of_the_profilers(self):
        self.profile("file=cpu.txt,interval=1ms", BUSY, "sigwait")
        self.assertIn(self.weight("in_main"), SAMPLES)

    def test_exceptions_may_land_at_any_moment(self):
        subprocess.run(["clang++", "-O2", Path(__file__).with_name("throwing.cpp").resolve(), "-o", "throwing"], cwd=self.here, check=True)
        self.profile("file=cpu.txt,interval=100us", "./throwing")
        self.assertGreater(self.weight(";main;.*__cxa_throw"), self.weight("") / 4)

    def test_a_fault_of_the_unwinder_marks_the_stack(self):
        self.profile("file=cpu.txt,interval=1ms", BUSY, "false-frame")
        self.assertIn(self.weight(r"^\[truncated\];[^;]*$"), SAMPLES)

    def test_its_libraries_are_hidden_from_the_program(self):
        self.profile("file=cpu.txt", BUSY, "look-up", "crc32", "dwarf_begin", "mid_capture", "getpid")
        self.assertEqual(self.output, "getpid\n")

    def test_a_program_may_change_its_user_and_namespace(self):
        commands = [["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "true"], ["unshare", "--user", "true"]]
        allowed = [command for command in commands if subprocess.run(command, capture_output=True).returncode == 0]
        for command in allowed or self.skipTest("this user may do neither"):
            self.profile("file=cpu.txt", *command)

    def test_a_childs_file_is_in_the_first_directory_and_its_output_is_clean(self):
        (self.here / "below").mkdir()
        self.profile("file=cpu.txt,interval=1ms", "sh", "-c", 'cd below; echo "<$("$0" plain 2>&1)>"', BUSY)
        self.assertIn(self.weight("in_main", "cpu.*.txt"), SAMPLES)
        self.assertEqual(self.output, "<>\n")
        self.assertRegex(self.messages, r"its children, who have files of their own: \d{3,}\n")

    def test_a_stack_that_is_too_deep_is_marked(self):
        self.profile("file=cpu.txt,interval=1ms", BUSY, "deep")
        self.assertEqual(self.weight(r"^\[truncated\];descend.*in_main"), self.weight("in_main"))
        self.assertGreater(self.weight("in_main"), 0)

    def test_a_semicolon_in_a_librarys_name_parts_no_frames(self):
        shutil.copy(BUSY, self.here / "a;b\nc")
        subprocess.run(["strip", "a;b\nc"], cwd=self.here, check=True)
        self.profile("file=cpu.txt,interval=1ms", "./a;b\nc", "plain")
        self.assertIn(self.weight(r"^a\?b\?c\+0x[\da-f]+;"), SAMPLES)

    def test_bad_options_stop_the_program_and_name_the_cause(self):
        for options, cause in {
            "threads": "no option 'threads'", "interval=0": "bad interval '0'", "file": "file needs a value, as in file=FILE\n",
            "file=no/such/x": "No such file", "file=x,loop=1s": "loop= needs %n or %t", "file=/dev/null": "regular file",
            "file=%x": "bad file name", "lines=yes": "lines takes no value", "file=" + "x" * 4090: "too long",
        }.items():
            with self.subTest(options[:20]):
                self.profile(options, BUSY, "plain", status=1)
                self.assertIn(cause, self.messages)
                self.assertEqual(self.files(), [])

    def test_help_lists_its_own_options(self):
        self.profile("help", BUSY, "plain")
        self.assertEqual(re.findall(r":   (\w+)", self.messages), ["help", "file", "quiet", "interval", "loop", "lines"])


unittest.main(argv=sys.argv[:1] + sys.argv[5:])
