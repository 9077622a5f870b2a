"""The benchmarks run and print every row as JSON. What the timings are is no concern of a test."""

import json
import math
import platform
import subprocess
import sys

bench, with_jvm, with_native = sys.argv[1], sys.argv[2] == "true", sys.argv[3] == "true"
ratios = """resolve_vs_raw_10k resolve_vs_raw_1m hash_vs_resolve_1m hash_vs_unload
    hash_vs_resolve_10k hash_vs_single_10k hash_vs_single_1m hash_vs_unload_total
    register_growth reader_scaling events_vs_off resolve_churn_vs_quiet
    capture_churn_vs_quiet collect_pause_us collect_pause_single_us drop_lines_growth
    first_sight_vs_repeat first_sight_ns repeat_sight_ns adopt_ns_per_method reserve_kib""".split()
if with_native:
    ratios += ["native_vs_unwind", "native_mixed_vs_unwind", "new_library_us", "reloaded_registry_kib"]
if with_jvm:
    ratios += ["jvmti_vs_names", "capture_vs_walk", "in_place_vs_capture", "agent_linking", "agent_steady"]
    if platform.machine() == "x86_64":
        ratios += ["sample_vs_asgct", "stream_sample_vs_asgct", "cold_sample_vs_asgct", "cold_stream_vs_asgct"]

output = subprocess.run([bench, "--quick", "--json"], stdout=subprocess.PIPE, check=True).stdout
values = {row["name"]: row["value"] for row in json.loads(output)}
for name in ratios:
    assert 0 < values[name] < math.inf, name
assert 51 < values["bytes_per_live_method"] < values["bytes_per_unlike_method"] < 150, values
assert values["bytes_per_dead_method"] < 1, values
assert 70 < values["bytes_per_sampled_method"] < 180, values
assert values["bytes_per_sampled_method"] < values["bytes_per_lone_method"] < 700, values

refused = subprocess.run([bench, "--only", "nonsense"], capture_output=True, text=True)
assert refused.returncode == 2 and "nonsense" in refused.stderr, refused
