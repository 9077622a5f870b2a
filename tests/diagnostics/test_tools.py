"""The diagnostics as outside tools see them. Usage: test_tools.py HOST ASAN_HOST CASE..."""

import json
import os
import subprocess
import sys
import unittest

HOST, ASAN_HOST = sys.argv[1:3]


def run(*command):
    environment = {k: v for k, v in os.environ.items() if not k.endswith("SAN_OPTIONS")}
    return subprocess.run(command, capture_output=True, text=True, timeout=120, env=environment)


def debug(scenario, *commands):
    arguments = [word for command in commands for word in ("-ex", command)]
    result = run("gdb", "-nx", "-batch", *arguments, "--args", HOST, scenario)
    if "Couldn't write extended state status" in result.stderr:
        raise unittest.SkipTest("gdb before 14 cannot call functions on a CPU with AMX")
    return result.stdout


class Sanitizers(unittest.TestCase):
    def test_retained_blocks_and_what_live_handles_point_to_are_no_leak(self):
        result = run(ASAN_HOST, "retain")
        self.assertEqual((result.stdout, result.stderr, result.returncode), ("clean\n", "", 0))

    def test_metadata_that_the_runtime_forgot_is_the_only_leak(self):
        for scenario in ("forget-handle", "forget-cookie"):
            result = run(ASAN_HOST, scenario)
            self.assertEqual(result.stdout, "leaked\n")
            self.assertIn("4242 byte(s) leaked in 1 allocation(s)", result.stderr)

    def test_a_name_is_poisoned_once_reclaimed_and_not_before(self):
        retained = run(ASAN_HOST, "late-name-retained")
        self.assertEqual((retained.stdout, retained.returncode), ("m\n", 0))
        self.assertIn("heap-use-after-free", run(ASAN_HOST, "late-name-reclaimed").stderr)

    def test_recycled_handles_are_poisoned_while_free(self):
        self.assertEqual(run(ASAN_HOST, "recycled").stdout, "freed 1, reused 0, unmapped 0\n")


class Plain(unittest.TestCase):
    def test_the_leak_check_says_when_there_is_no_sanitizer(self):
        self.assertEqual(run(HOST, "retain").stdout, "not supported here\n")

    def test_the_report_is_json_that_adds_up(self):
        report = json.loads(run(HOST, "json").stdout)
        for split in ("by_tag", "by_state"):
            self.assertEqual(sum(v["bytes"] for v in report[split].values()), report["total"]["bytes"])
        causes = {cause["cause"]: cause for cause in report["causes"]}
        self.assertEqual(causes["gate_closed"]["bytes"], report["unfreed_bytes"])
        self.assertEqual(causes["held"]["bytes"], report["largest_loaders"][0]["bytes"])
        self.assertEqual(report["largest_loaders"][0]["name"], 'scripts "v2"')

    def test_gdb_describes_a_word(self):
        output = debug("crash", "run", "print mid_debug(registry, saved_id)")
        self.assertIn('"ID of unloaded method C10.m11()V"', output)


class Probes(unittest.TestCase):
    def test_a_probe_fires_with_the_events_arguments(self):
        probe = "break -probe-stap methodid:class_reclaim"
        output = debug("events", "break print_event", "run", "delete", probe, "continue",
                       "print $_probe_arg1", "delete", "continue")
        (size,) = [line.split()[-3:] for line in output.splitlines() if "class reclaim" in line]
        self.assertIn(f"$1 = {size[-1]}\n", output)


unittest.main(argv=sys.argv[:1] + sys.argv[3:])
