#!/usr/bin/env python3
"""Usage: test_signal_safety.py TWIN HARDENED_TWIN TWIN_SOURCE LIBRARY HEADER [LIBRARY HEADER]...

Whatever a header calls signal-safe must reach nothing but what is listed here.
"""

import re
import sys
import unittest
from pathlib import Path

sys.dont_write_bytecode = True
from call_graph import libraries_of, reached_from
from library import INDIRECT_CALL, LAZY_BINDING, THREAD_LOCAL, TLS_DESCRIPTOR

TWIN, HARDENED_TWIN, TWIN_SOURCE, *PAIRS = sys.argv[1:]
CORE = PAIRS[0]

# Async-signal-safe by POSIX, and they leave errno alone. sem_post sets it only on overflow.
HARMLESS = {"memchr", "memcmp", "memcpy", "memmove", "memset", "sem_post"} | {
    "strchr", "strcmp", "strcspn", "strlen", "strncmp", "strnlen", "strrchr", "strspn", "strstr"
}
# A word in the thread's own descriptor: see src/base/cancel.h. POSIX lists the last.
OWN_THREAD = {"pthread_setcancelstate", "pthread_setcanceltype", "pthread_self"}
HARDENING = {"__stack_chk_fail", "__stack_chk_guard", "__memcpy_chk", "__memmove_chk", "__memset_chk"}

# It saves and restores errno, which is in libc's static TLS.
ALLOWED_FOR = {"mid_describe_registers": {"syscall", "__errno_location"}}
# POSIX does not list the first. It is a few loads, and the JVM's own handlers call it.
ALLOWED_FOR["mid_hotspot_sample"] = {"pthread_getspecific", "syscall"}
# That system call is rt_sigprocmask, which cannot fail.
ALLOWED_FOR["mid_hotspot_capture"] = ALLOWED_FOR["mid_hotspot_id_of"] = {"syscall"}
ALLOWED_FOR["mid_sampler_run"] = {"syscall", "pthread_getcpuclockid", "clock_gettime"}
# Bare system calls, around which it saves errno.
ALLOWED_FOR["mid_samples_add"] = {"mmap", "mmap64", "munmap", "__errno_location"}
ALLOWED_FOR["mid_jvm_sample"] = ALLOWED_FOR["mid_jvm_record"] = ALLOWED_FOR["mid_sampler_run"] | ALLOWED_FOR["mid_samples_add"]
# glibc calls the first signal-safe, and the second reads a variable. The rest are bare system calls.
ALLOWED_FOR["mid_native_capture"] = {"_dl_find_object", "getpagesize", "open64", "pread64", "close", "mremap", "stat64", "syscall", "uname"} | ALLOWED_FOR["mid_samples_add"]
# What mid_jvm_sample() and mid_jvm_record() pass to the sampler, and what they call only when there is no ucontext.
ON_THE_SAMPLERS_STACK, NOT_IN_HANDLERS = "record_on_own_stack", ("record_in_callback",)
ALLOWED_FOR[ON_THE_SAMPLERS_STACK] = ALLOWED_FOR["mid_hotspot_sample"] | ALLOWED_FOR["mid_samples_add"]


def signal_safe_functions(header):
    declarations = re.findall(
        r"/\*((?:(?!\*/).)*)\*/\nMID_API [^(;]*?(\w+)\(", Path(header).read_text(), re.DOTALL
    )
    safe = []
    for comment, name in declarations:
        like = re.match(r"[\s*]*As (\w+)\(\)", comment)
        if "Signal-safe" in comment or (like and like[1] in safe):
            safe.append(name)
    return safe


def is_known_indirect_call(library, symbol):
    # The host's on_work or sample function, and ck's dispatch of deferred calls, of which none is ever queued.
    # An entry point also passes its call on to the same one of another copy of the library.
    # The front door's fallback calls AsyncGetCallTrace.
    return symbol.startswith(("midp_doorbell_", "midp_call_on_stack", "midp_call_trace_walk", "mid_")) or library.startswith("libck.")


def hazards(path, function):
    allowed = HARMLESS | OWN_THREAD | HARDENING | ALLOWED_FOR.get(function, set())
    return {
        (use, symbol)
        for use, library, symbol in reached_from(path, function, NOT_IN_HANDLERS)
        if use not in allowed
        and not (use == INDIRECT_CALL and is_known_indirect_call(library, symbol))
    }


class SignalSafety(unittest.TestCase):
    maxDiff = None

    def test_signal_safe_calls_reach_no_hazard(self):
        homes = {
            function: library
            for library, header in zip(PAIRS[::2], PAIRS[1::2])
            for function in signal_safe_functions(header)
        }
        self.assertLessEqual(
            {"mid_capture", "mid_capture_method", "mid_loader_unload", "mid_debug", "mid_samples_add", "mid_samples_drop"}, set(homes)
        )
        if "mid_jvm_sample" in homes:
            homes[ON_THE_SAMPLERS_STACK] = homes["mid_jvm_sample"]
        for function, library in homes.items():
            with self.subTest(function):
                self.assertEqual(hazards(library, function), set())
        print("checked", len(homes), "functions:", *homes)

    def test_the_walk_enters_other_libraries(self):
        entered = {library for _, library, _ in reached_from(CORE, "mid_synchronize_poll")}
        self.assertTrue(any(library.startswith("libck.") for library in entered), entered)

    def test_the_walk_follows_first_sight_to_its_end(self):
        uses = {use for use, _, _ in reached_from(CORE, "mid_capture_method")}
        self.assertLessEqual({"strcmp", "strnlen", "sem_post"}, uses)

    def test_a_locking_call_would_fail(self):
        for function in ("mid_class_register", "mid_registry_reserve"):
            uses = {use for use, _ in hazards(CORE, function)}
            self.assertLessEqual({"malloc", "pthread_mutex_lock"}, uses)

    def check_twin(self, twin, binding):
        found = {
            function: {use for use, _ in hazards(twin, function)}
            for function in signal_safe_functions(TWIN_SOURCE)
        }
        is_aarch64 = libraries_of(twin)[0].machine == "AArch64"
        # aarch64 finds dynamic TLS through a descriptor, and x86-64 through a function of libc.
        dynamic_tls = {TLS_DESCRIPTOR, THREAD_LOCAL} if is_aarch64 else {"__tls_get_addr"} | binding
        expected = {
            "twin_is_clean": set(),
            "twin_allocates_in_a_helper": {"malloc"} | binding,
            "twin_locks_in_a_switch": {"pthread_mutex_lock"} | binding,
            "twin_uses_dynamic_tls": dynamic_tls,
            "twin_uses_static_tls": {THREAD_LOCAL},
            "twin_sets_errno": {"__errno_location"} | binding,
            "twin_calls_a_pointer": {INDIRECT_CALL},
            "twin_frees_in_a_loop": {"free"} | binding,
            "twin_calls_a_pointer_or_an_import": {INDIRECT_CALL},
        }
        # clang keeps the address in a register on x86-64 too, where the walk does not follow values.
        if not is_aarch64 and found["twin_frees_in_a_loop"] == {INDIRECT_CALL}:
            expected["twin_frees_in_a_loop"] = {INDIRECT_CALL}
        self.assertEqual(found, expected)

    def test_each_fault_of_the_twin_is_found(self):
        self.check_twin(TWIN, {LAZY_BINDING})

    def test_each_fault_is_found_in_hardened_code_without_a_plt(self):
        self.check_twin(HARDENED_TWIN, set())


unittest.main(argv=sys.argv[:1])
