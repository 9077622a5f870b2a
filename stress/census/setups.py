"""The JVM's options under which the census runs its workloads. Each makes it generate other code."""

import subprocess
from collections.abc import Sequence
from dataclasses import dataclass

from jdk import Jdk


@dataclass(frozen=True)
class Setup:
    name: str
    options: Sequence[str]
    workloads: str = ".*"
    preparations: Sequence[Sequence[str]] = ()  # the options of the runs that must come first
    first_jdk: int = 8  # for one with preparations

    def is_in(self, jdk: Jdk) -> bool:
        if self.preparations:  # without which the JVM would not start
            return jdk.version >= self.first_jdk
        command = [jdk.tool("java"), "-XX:+UnlockExperimentalVMOptions", *self.options, "-version"]
        return subprocess.run(command, capture_output=True, check=False).returncode == 0


def language_options(jdk: Jdk) -> list[str]:
    """For javac and for java."""
    exports = ["--add-exports=java.base/jdk.internal.vm=ALL-UNNAMED"] if jdk.version >= 21 else []
    return exports + (["--enable-preview"] if jdk.version == 21 else [])


def common_options(jdk: Jdk) -> list[str]:
    """The names of the workloads' methods say how those are to be compiled."""
    commands = ["quiet", "dontinline,census/*.called*", "exclude,census/*.interpreted*"]
    options = ["-Xmx256m", "-Xbatch", "-XX:+UnlockExperimentalVMOptions", "-XX:+ExplicitGCInvokesConcurrent"]
    options += ["-XX:-MethodFlushing"]  # so that an address has one method's code for the whole run
    if jdk.version >= 21:
        options += ["--enable-native-access=ALL-UNNAMED", "-Djdk.virtualThreadScheduler.parallelism=1"]
    return [*options, *language_options(jdk), *(f"-XX:CompileCommand={command}" for command in commands)]


NOT_OF_LIBRARY = "(?!ciphers|strings).*"
OF_COLLECTOR = r"(barriers|memory|virtual|calls\.(adapters|native)|arrays\.(copy|checked)).*"
WITHOUT_AVX = ["-XX:+IgnoreUnrecognizedVMOptions", "-XX:UseAVX=0"]  # aarch64 has no such option
SETUPS = [
    Setup("tiered", ["-XX:+UseG1GC"]),
    Setup("interpreter", ["-Xint"], NOT_OF_LIBRARY),
    Setup("c1", ["-XX:TieredStopAtLevel=1"], NOT_OF_LIBRARY),
    # Compiled before they have run, methods link each call, field and class in a stub.
    Setup("unlinked", ["-Xcomp", "-XX:CompileCommand=compileonly,census/*.*"], NOT_OF_LIBRARY),
    Setup("frame-pointers", ["-XX:-TieredCompilation", "-XX:+PreserveFramePointer", "-XX:+OptimizeFill", *WITHOUT_AVX]),
    # The interpreter looks for a loop's compiled code at every 16th round, not every 1,024th.
    Setup("osr", ["-XX:+TieredCompilation", "-XX:Tier0BackedgeNotifyFreqLog=4"], r"recompiling\.osr"),
    # Without that shortcut, compiled code deoptimizes for each exception that the JVM makes.
    Setup("slow-throws", ["-XX:-OmitStackTraceInFastThrow"], "exceptions.*"),
    Setup("serial", ["-XX:+UseSerialGC", "-XX:-UseTLAB"], OF_COLLECTOR),
    Setup("parallel", ["-XX:+UseParallelGC", "-XX:-UseCompressedOops"], OF_COLLECTOR),
    Setup("z", ["-XX:+UseZGC"], OF_COLLECTOR),
    Setup("generational-z", ["-XX:+UseZGC", "-XX:+ZGenerational"], OF_COLLECTOR),
    Setup("shenandoah", ["-XX:+UseShenandoahGC"], OF_COLLECTOR),
    # The interpreter's barriers build frames of their own.
    Setup("interpreter-shenandoah", ["-XX:+UseShenandoahGC", "-Xint"], r"barriers.*|calls\.(handles|reflection)"),
    # Tiered compilation leaves a barrier in C1's code too briefly for a collection to meet it.
    Setup("c1-z", ["-XX:+UseZGC", "-XX:TieredStopAtLevel=1"], "barriers.*"),
    Setup("c1-shenandoah", ["-XX:+UseShenandoahGC", "-XX:TieredStopAtLevel=1"], "barriers.*"),
    # From the launch, since JFR changes some of the JDK's classes, and the rules know only their last bytecodes.
    Setup("flight-recorder", ["-XX:StartFlightRecording"], r"virtual\.(recorded|yield)"),
    # In two steps, since a JVM under qemu cannot start another.
    Setup("aot-cache", ["-XX:AOTMode=on", "-XX:AOTCache=aot"], "calls.*",
          [["-XX:AOTMode=record", "-XX:AOTConfiguration=recorded"],
           ["-XX:AOTMode=create", "-XX:AOTConfiguration=recorded", "-XX:AOTCache=aot"]], first_jdk=25),
]
