#!/usr/bin/env python3
"""Tests the command line of methodid-stress, whose path is the argument."""

import json
import os
import pty
import signal
import subprocess
import sys
import unittest

PROGRAM = sys.argv.pop(1)


def run(*arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([PROGRAM, *arguments], capture_output=True, text=True, check=False)


class Command(unittest.TestCase):
    def test_a_bad_flag_is_named(self) -> None:
        for arguments, complaint in [
            ("--seconds 0", "--seconds needs a number above 0"),
            ("--seconds nan", "not 'nan'"),
            ("--seconds 5s", "not '5s'"),
            ("--seconds", "--seconds needs a value"),
            ("--seed -1", "--seed needs a whole number"),
            ("--seed 99999999999999999999", "--seed needs a whole number"),
            ("--threads 65", "from 1 to 64"),
            ("--patience 0", "--patience needs"),
            ("--mode both", "retain or reclaim"),
            ("--scenario calm", "no scenario 'calm'"),
            ("--mode retain --scenario held-limit", "needs --mode reclaim"),
            ("--loud", "unknown option '--loud'"),
            ("steady", "unexpected argument 'steady'"),
        ]:
            with self.subTest(arguments):
                result = run(*arguments.split())
                self.assertEqual((result.returncode, result.stdout), (2, ""))
                self.assertIn(complaint, result.stderr)

    def test_json_adds_up(self) -> None:
        result = run("--json", "--scenario=forget", "--seconds=0.2", "--seed=7", "--threads=3")
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        report = json.loads(result.stdout)
        self.assertEqual((report["seed"], report["threads"], report["violation"]), (7, 3, None))
        (scenario,) = report["scenarios"]
        counts = scenario["counts"]
        self.assertEqual(counts, report["totals"])
        answers = sum(number for name, number in counts.items() if name.endswith("_answers"))
        self.assertEqual(answers, counts["checked_resolves"])
        self.assertEqual(counts["methods_reclaimed"], counts["methods_registered"])
        self.assertGreater(counts["signals"], 0)
        last = scenario["memory"][-1]
        self.assertGreater(min(last["registry_bytes"], last["rss_bytes"]), 0)

    def test_a_terminal_shows_progress(self) -> None:
        reader, terminal = pty.openpty()
        command = [PROGRAM, "--scenario=garbage", "--seconds=0.1"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=terminal) as process:
            os.close(terminal)
            shown = b""
            try:
                while chunk := os.read(reader, 4096):
                    shown += chunk
            except OSError:  # Linux's way of saying that the terminal has closed
                os.close(reader)
        self.assertEqual(process.returncode, 0)
        self.assertIn(b"\r\x1b[Kgarbage", shown)

    def test_the_crash_names_a_block_and_an_id(self) -> None:
        result = run("--crash")
        self.assertEqual(result.returncode, -signal.SIGSEGV)
        self.assertRegex(result.stderr, r"ID of unloaded method demo/Script1\.run")
        self.assertRegex(result.stderr, r"bytes into the symbols of \w+ block .*demo/Script1")
        self.assertRegex(result.stderr, r"handle of live method demo/Server\.handle")


unittest.main()
