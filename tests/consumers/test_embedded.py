"""The embedding build needs only the C library, and its agent works when copied alone.

Usage: test_embedded.py BUILD_DIR NEWEST_GLIBC, the second being `musl`, `any` or a version
TEST_JDK is the home of the JDK to run it on.
"""

import gzip
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BUILD, LIBC = Path(sys.argv[1]).resolve(), sys.argv[2]
AGENT = BUILD / "agent-example/libmethodid-agent.so"
JAVA = Path(os.environ["TEST_JDK"], "bin/java") if "TEST_JDK" in os.environ else shutil.which("java")
ARCHIVES = sorted(BUILD.glob("src/**/libmethodid*.a"))


def run(*command, **options):
    outcome = subprocess.run(command, capture_output=True, text=True, **options)
    assert outcome.returncode == 0, outcome.stdout + outcome.stderr
    return outcome.stdout


class Embedded(unittest.TestCase):
    def test_the_agent_needs_only_the_c_library_and_exports_only_its_entry_points(self):
        dynamic = run("readelf", "-d", AGENT)
        needed = set(re.findall(r"NEEDED.*\[(?:lib)?([a-z]+)", dynamic))
        self.assertLessEqual(needed, {"c", "m", "dl", "rt", "pthread", "ld"})
        self.assertIn("c", needed)
        exported = re.findall(r" T (?!_init|_fini)(\w+)", run("nm", "-D", AGENT))
        self.assertEqual(exported, ["Agent_OnAttach", "Agent_OnLoad"])

    def test_the_archives_hold_ck_and_nothing_of_liburcu(self):
        self.assertEqual(len(ARCHIVES), 5)
        symbols = run("nm", *ARCHIVES)
        self.assertIn(" T ck_epoch_register", symbols)
        self.assertNotRegex(symbols, r" U _*(cds|urcu|rcu)_")
        headers = run("ninja", "-C", BUILD, "-t", "deps").split()
        self.assertEqual({Path(path).resolve().parents[1].name for path in headers if "/urcu" in path}, {"embed"})

    def test_pkg_config_asks_for_no_other_library(self):
        flags = run("pkg-config", "--static", "--libs", "methodid-jvm", "methodid-native",
                    env={**os.environ, "PKG_CONFIG_PATH": BUILD / "meson-private"})
        self.assertEqual(set(re.findall(r" -l(\S+)", flags)) - {"dl"}, {"methodid", "methodid-hotspot", "methodid-jvm", "methodid-jvmti", "methodid-native"})

    def test_nor_for_the_jdk_of_the_build(self):
        for path in BUILD.glob("meson-private/methodid*.pc"):
            self.assertEqual(re.findall(r"(?:-I|-isystem ?)(\S+)", path.read_text()), ["${includedir}"], path)

    @unittest.skipUnless(LIBC[0].isdigit(), "is not built against an old glibc")
    def test_it_needs_no_newer_glibc(self):
        minors = [int(minor) for minor in re.findall(r"@GLIBC_2\.(\d+)", run("nm", "-D", AGENT))]
        self.assertLessEqual(max(minors), int(LIBC.split(".")[1]))

    @unittest.skipIf(LIBC == "musl", "needs a JVM built on musl")
    def test_it_profiles_from_a_folder_of_its_own(self):
        with tempfile.TemporaryDirectory() as alone:
            copy = shutil.copy(AGENT, alone)
            output = run("timeout", "-s", "KILL", "300", JAVA, f"-agentpath:{copy}=file=out.pb.gz,interval=1ms,walker=hotspot",
                         "-m", "jdk.compiler/com.sun.tools.javac.Main", "-d", alone,
                         Path(__file__).with_name("Throwing.java").resolve(), cwd=alone, env={})
            self.assertIn(b"com/sun/tools/javac/", gzip.decompress(Path(alone, "out.pb.gz").read_bytes()), output)


unittest.main(argv=sys.argv[:1])
