"""The committed tree as its users get it: archived, built, installed and linked, in a scratch folder.

Usage: test_consumers.py SOURCE_DIR WITH_JVM WITH_NATIVE
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SOURCE, WITH_JVM, WITH_NATIVE = Path(sys.argv[1]), sys.argv[2] == "true", sys.argv[3] == "true"
SKIPPED = 77
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
QUICK = ["-Doptimization=g", "-Ddebug=false"]
RUNTIME_OUTPUT = "template.render unloaded\n"

if not (SOURCE / ".git").exists():
    print("an archive and a git URL both need a git checkout")
    sys.exit(SKIPPED)

scratch_holder = tempfile.TemporaryDirectory()
SCRATCH = Path(scratch_holder.name)
PREFIX = SCRATCH / "prefix"
HERE = SCRATCH / "consumers"
CLEAN = {k: v for k, v in os.environ.items() if k not in ("LD_LIBRARY_PATH", "PKG_CONFIG_PATH")}
INSTALLED = {**CLEAN, "PKG_CONFIG_PATH": str(PREFIX / "lib/pkgconfig")}
RPATH = f"-Wl,-rpath,{PREFIX}/lib"


def run(*command, cwd=HERE, env=INSTALLED):
    result = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, f"{command}\n{result.stdout}\n{result.stderr}"
    return result.stdout


def pkg_config(*arguments):
    return shlex.split(run("pkg-config", "--cflags", "--libs", *arguments))


def static_flags(name):
    return [re.sub(r"^-l(methodid.*)", r"-l:lib\1.a", flag) for flag in pkg_config("--static", name)]


def bindable_symbols(library):
    """GNU ld lists a section's bounds even if they are hidden."""
    return "\n".join(line for line in run("readelf", "-W", "--dyn-syms", library).splitlines()
                     if " HIDDEN " not in line and " LOCAL " not in line)


def setUpModule():
    shutil.copytree(Path(__file__).parent, HERE)
    shutil.copytree(SOURCE / "agent-example/small", HERE, dirs_exist_ok=True)
    clone = SCRATCH / "clone"
    run("git", "clone", "--quiet", SOURCE, clone)
    run("meson", "setup", "build", "-Dtests=disabled", "-Dtools=disabled", "-Djvmti=disabled", cwd=clone)
    run("meson", "dist", "-C", "build", "--no-tests", "--formats=gztar", cwd=clone)
    (archive,) = clone.glob("build/meson-dist/*.tar.gz")
    shutil.unpack_archive(archive, SCRATCH / "unpacked")
    (unpacked,) = (SCRATCH / "unpacked").iterdir()
    jvmti = "enabled" if WITH_JVM else "disabled"
    run("meson", "setup", "build", f"--prefix={PREFIX}", "--libdir=lib", "-Dtests=disabled",
        f"-Djvmti={jvmti}", *QUICK, cwd=unpacked)
    run("meson", "install", "-C", "build", cwd=unpacked)
    shutil.rmtree(unpacked)
    if WITH_JVM:
        run("javac", "Throwing.java")


def jdk_include():
    return Path(shutil.which("javac")).resolve().parents[1] / "include"


def moved_prefix(name):
    return Path(shutil.copytree(PREFIX, SCRATCH / name, symlinks=True))


class Core(unittest.TestCase):
    def test_the_libraries_are_installed_with_a_soname(self):
        for name in ["methodid"] + ["methodid-jvmti", "methodid-hotspot", "methodid-jvm"] * WITH_JVM:
            self.assertIn(f"[lib{name}.so.0]", run("readelf", "-d", PREFIX / f"lib/lib{name}.so"))
            self.assertIn(" T mid_", run("nm", PREFIX / f"lib/lib{name}.a"))

    def test_pkg_config_from_c(self):
        run("cc", "-std=c99", *STRICT, "runtime.c", "-o", "c", *pkg_config("methodid"), RPATH)
        self.assertEqual(run("./c"), RUNTIME_OUTPUT)

    def test_pkg_config_from_cpp(self):
        run("c++", "-std=c++11", *STRICT, "program.cpp", "-o", "cpp", *pkg_config("methodid"), RPATH)
        self.assertEqual(run("./cpp"), "ID of live method Widget.draw\n")

    def test_cmake_from_a_moved_prefix(self):
        moved = moved_prefix("moved-cmake")
        jdk = [f"-DJDK_INCLUDE={jdk_include()}"] if WITH_JVM else []
        run("cmake", "-S", "cmake", "-B", "cmake/build", f"-DCMAKE_PREFIX_PATH={moved}", *jdk, env=CLEAN)
        self.assertNotIn(f"{PREFIX}/", run("cmake", "--build", "cmake/build", "--verbose", env=CLEAN))
        self.assertEqual(run("cmake/build/runtime"), RUNTIME_OUTPUT)

    def test_everything_gives_one_version(self):
        version = run("pkg-config", "--modversion", "methodid").strip()
        (HERE / "version.c").write_text("""#include <methodid/methodid.h>
            #include <stdio.h>
            int main(void) {
                printf("%s %s %d.%d.%d", mid_version(), MID_VERSION, MID_VERSION_MAJOR, MID_VERSION_MINOR, MID_VERSION_PATCH);
            }\n""")
        run("cc", *STRICT, "version.c", "-o", "version", *pkg_config("methodid"), RPATH)
        self.assertEqual(run("./version").split(), [version] * 3)
        self.assertEqual(run(PREFIX / "bin/methodid-stress", "--version"), f"methodid-stress {version}\n")
        self.assertEqual(re.search(r"^## (\S+)", (SOURCE / "CHANGELOG.md").read_text(), re.MULTILINE)[1], version)
        nodes = re.findall(r" A METHODID_(\d+)\.(\d+)", run("nm", "-D", PREFIX / "lib/libmethodid.so"))
        self.assertLessEqual(max(tuple(map(int, node)) for node in nodes), tuple(map(int, version.split("."))))

    def test_a_meson_subproject_from_a_git_url(self):
        (HERE / "meson/subprojects").mkdir()
        (HERE / "meson/subprojects/methodid.wrap").write_text(
            f"[wrap-git]\nurl = {SOURCE.resolve().as_uri()}\nrevision = HEAD\n"
            "[provide]\ndependency_names = methodid\n")
        run("meson", "setup", "--force-fallback-for=methodid", *QUICK, "meson/build", "meson", env=CLEAN)
        run("ninja", "-C", "meson/build", env=CLEAN)
        self.assertEqual(run("meson/build/runtime"), RUNTIME_OUTPUT)
        self.assertIn("No tests defined", run("meson", "test", "-C", "meson/build"))

    def test_the_stress_tool_runs_from_a_moved_prefix(self):
        stress = moved_prefix("moved-tool") / "bin/methodid-stress"
        self.assertNotIn(f"{PREFIX}/", run("ldd", stress, env=CLEAN))
        self.assertIn("--scenario", run(stress, "--help", env={}))


@unittest.skipUnless(WITH_JVM, "no JDK")
class Jvm(unittest.TestCase):
    SAMPLE = "Throwing$Plugin.run (unloaded)\n"

    def build_profiler(self, name, flags, source="exception_profiler.c"):
        include = jdk_include()
        run("cc", "-shared", "-fPIC", *STRICT, f"-I{include}", f"-I{include}/linux",
            source, "-o", name, "-Wl,-z,defs", *flags)
        return f"-agentpath:{HERE / name}"

    def java(self, *agents):
        return run("timeout", "-s", "KILL", "120", shutil.which("java"), *agents, "Throwing", env={})

    def test_a_static_link_may_take_only_the_call_for_faults(self):
        source = "#include <methodid/hotspot.h>\nint main(void) { return mid_hotspot_handle_fault(0); }\n"
        (HERE / "only_faults.c").write_text(source)
        include = jdk_include()
        run("cc", f"-I{PREFIX}/include", f"-I{include}", f"-I{include}/linux", "only_faults.c", "-o", "only_faults",
            "-Wl,--gc-sections", PREFIX / "lib/libmethodid-hotspot.a", *pkg_config("methodid"), RPATH)
        self.assertEqual(run("./only_faults"), "")

    def test_no_package_file_names_the_jdk_of_the_build(self):
        for path in [*PREFIX.glob("lib/pkgconfig/*.pc"), *PREFIX.glob("lib/cmake/methodid/*")]:
            self.assertNotRegex(path.read_text().replace(str(PREFIX), ""), r"(?m)(-I|-L|-isystem ?| )/(usr|opt)|/jvm/", path)

    def test_a_profiler_that_adopted_the_library(self):
        agent = self.build_profiler("shared.so", [*pkg_config("methodid-jvmti"), RPATH])
        self.assertEqual(self.java(agent).count(self.SAMPLE), 1)

    def test_the_front_door_needs_one_name_whether_shared_or_static(self):
        for kind, flags in {"shared": [*pkg_config("methodid-jvm"), RPATH], "static": static_flags("methodid-jvm")}.items():
            agent = self.build_profiler(f"door-{kind}.so", flags, "continuous_profiler.c")
            self.java(f"{agent}={kind}.collapsed", "-Xint")
            self.assertIn("Throwing.main", (HERE / f"{kind}.collapsed").read_text())
        self.assertNotIn("mid", bindable_symbols("door-static.so"))

    def test_two_agents_with_static_copies_do_not_collide(self):
        flags = static_flags("methodid-jvmti")
        agents = [self.build_profiler(name, flags) for name in ("first.so", "second.so")]
        self.assertNotIn("mid", bindable_symbols("first.so"))
        output = self.java(*agents)
        self.assertEqual(output.count(self.SAMPLE), 2)
        self.assertEqual(len(set(re.findall(r"registry (\w+) has 1 agent", output))), 2)

    def test_a_profiler_with_a_static_copy_of_the_hotspot_layer(self):
        agent = self.build_profiler("leaves.so", static_flags("methodid-hotspot"), "leaf_profiler.c")
        self.assertNotIn("mid", bindable_symbols("leaves.so"))
        self.assertIn(self.SAMPLE, self.java(agent))

    def test_the_installed_agent_runs_from_a_moved_prefix(self):
        agent = moved_prefix("moved-agent") / "lib/libmethodid-agent.so"
        self.assertNotIn(f"{PREFIX}/", run("ldd", agent, env=CLEAN))
        self.java(f"-agentpath:{agent}=file=out.collapsed,interval=1ms")
        self.assertRegex((HERE / "out.collapsed").read_text(), r"(?m) \d+$")


@unittest.skipUnless(WITH_NATIVE, "no libdw")
class Native(unittest.TestCase):
    def test_the_binding_needs_one_name_whether_shared_or_static(self):
        for flags in ([*pkg_config("methodid-native"), RPATH], static_flags("methodid-native")):
            run("cc", "-std=c99", "-g", *STRICT, "native_stacks.c", "-o", "native", *flags)
            self.assertRegex(run("./native"), r"^1\n  take_sample \S*native_stacks.c:\d+ in /\S*/native\n  main ")

    def test_the_profiler_runs_from_a_moved_prefix_and_brings_no_cpp_library(self):
        profiler = moved_prefix("moved-preload") / "lib/libmethodid-preload.so"
        self.assertNotRegex(run("ldd", profiler.with_name("libmethodid-preload-impl.so"), env=CLEAN), f"{PREFIX}/|stdc")
        run("sh", "-c", "i=0; while [ $i -lt 100000 ]; do i=$((i + 1)); done",
            env={"LD_PRELOAD": str(profiler), "METHODID_OPTIONS": "file=sh.collapsed,interval=1ms"})
        self.assertIn(";__libc_start_main;", (HERE / "sh.collapsed").read_text())


class Guides(unittest.TestCase):
    def test_they_quote_what_is_compiled_here(self):
        guides = {"runtime.c": "runtime-authors", "native_stacks.c": "native", "exception_profiler.c": "own-table",
                  "leaf_profiler.c": "own-table", "continuous_profiler.c": "agent-authors"}
        for source, guide in guides.items():
            text = (HERE / source).read_text()
            marked = text.split("/* methodid: begin */\n")[-1].split("/* methodid: end */")[0]
            self.assertIn(marked, (SOURCE / f"docs/{guide}.md").read_text(), guide)


unittest.main(argv=sys.argv[:1] + sys.argv[4:])
