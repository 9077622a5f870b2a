bench_sources = files(
  'backlog.c',
  'churn.c',
  'classes.c',
  'events.c',
  'main.c',
  'measure.c',
  'memory.c',
  'register.c',
  'report.c',
  'resolve.c',
  'sightings.c',
  'stand_ins.c',
  'unload.c',
)
bench_args = []
bench_needs = []
math_dep = cc.find_library('m')

if build_agent
  bench_jar = custom_target(
    input: 'Bench.java',
    output: 'bench.jar',
    command: [find_program('python3'), files('../jvm/jdk.py'), '@OUTPUT@', '@INPUT@'],
    build_by_default: true,
  )
  bench_probe = shared_module(
    'bench-probe',
    ['probe.c', 'probe_names.c', 'probe_samples.c', 'measure.c'],
    dependencies: [methodid_hotspot_dep, methodid_jvmti_dep, math_dep, dependency('dl')],
  )
  bench_floor = shared_module('bench-floor', 'floor.c', dependencies: jni_dep)
  bench_sources += files('jvm.c')
  bench_needs = [bench_jar, bench_probe, bench_floor, agent_lib]
  bench_args = [
    '-DBENCH_JAVA="java"',
    '-DBENCH_JAR="@0@"'.format(bench_jar.full_path()),
    '-DBENCH_PROBE="@0@"'.format(bench_probe.full_path()),
    '-DBENCH_FLOOR="@0@"'.format(bench_floor.full_path()),
    '-DBENCH_AGENT="@0@"'.format(agent_lib.full_path()),
  ]
endif

bench_deps = [methodid_dep, math_dep, threads_dep]
if names_native
  bench_plugin = shared_module('bench-plugin', 'native_plugin.c', c_args: '-g', link_args: '-Wl,--build-id')
  bench_sources += files('native.c')
  bench_needs += bench_plugin
  bench_args += '-DBENCH_PLUGIN="@0@"'.format(bench_plugin.full_path())
  bench_deps += [methodid_native_dep, dl_dep]
endif

bench = executable(
  'methodid-bench',
  bench_sources,
  c_args: bench_args,
  dependencies: bench_deps,
)

if build_tests and not sanitized
  test(
    'bench',
    find_program('python3'),
    args: [files('../../tests/check_bench.py'), bench, build_agent.to_string(), names_native.to_string()],
    depends: bench_needs,
    suite: 'long',
    timeout: 600,
  )
endif
