#!/usr/bin/env python3
"""Builds Java sources and runs JVMs. As a command: jdk.py OUTPUT.jar SOURCE.java..."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

MANIFEST = """Manifest-Version: 1.0
Premain-Class: workloads.Redefinition
Can-Redefine-Classes: true
Can-Retransform-Classes: true
"""


@dataclass(frozen=True)
class Outcome:
    """How a JVM ended. `status` is None if it was killed for running too long."""

    status: int | None
    stdout: str
    stderr: str


@dataclass(frozen=True)
class Jdk:
    """The JDK in `home`, or the one on the PATH."""

    home: Path | None = None

    def tool(self, name: str) -> str:
        return str(self.home.absolute() / "bin" / name) if self.home else name

    @cached_property
    def version(self) -> int:
        banner = subprocess.run(
            [self.tool("java"), "-version"], capture_output=True, text=True, check=True
        ).stderr
        match = re.search(r'version "(?:1\.)?(\d+)', banner)
        if not match:
            raise OSError(f"no version in the output of {self.tool('java')} -version")
        return int(match[1])

    def build_jar(self, sources: Sequence[Path], jar: Path) -> None:
        """The jar runs on JDK 8 and later, and is also the workloads' -javaagent."""
        options = ["-source", "8", "-target", "8", "-Xlint:-options", "-encoding", "UTF-8"]
        options += ["-J-XX:TieredStopAtLevel=1"]  # javac ends before C2's work would pay
        with tempfile.TemporaryDirectory() as classes:
            subprocess.run([self.tool("javac"), *options, "-d", classes, *sources], check=True)
            with zipfile.ZipFile(jar, "w") as archive:
                archive.writestr("META-INF/MANIFEST.MF", MANIFEST)
                for path in sorted(Path(classes).rglob("*.class")):
                    archive.write(path, path.relative_to(classes))

    def run(self, arguments: Sequence[str], directory: Path, seconds: float) -> Outcome:
        """Kills the JVM, and what it started, after `seconds` or when interrupted."""
        with subprocess.Popen(
            [self.tool("java"), *arguments],
            cwd=directory,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        ) as process:
            try:
                stdout, stderr = process.communicate(timeout=seconds)
                return Outcome(process.returncode, stdout, stderr)
            except (subprocess.TimeoutExpired, KeyboardInterrupt) as cause:
                os.killpg(process.pid, signal.SIGKILL)
                if isinstance(cause, KeyboardInterrupt):
                    raise
                return Outcome(None, *process.communicate())


if __name__ == "__main__":
    Jdk().build_jar([Path(source) for source in sys.argv[2:]], Path(sys.argv[1]))
