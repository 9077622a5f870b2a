test(
  'names',
  executable('test_names', 'test_names.c', dependencies: [methodid_jvmti_dep, cmocka_dep]),
  suite: 'jvm',
  kwargs: cmocka_test,
)
test(
  'table',
  executable(
    'test_table',
    'test_table.c',
    objects: agent_lib.extract_objects('table.c'),
    dependencies: [cmocka_dep, threads_dep],
  ),
  suite: 'jvm',
  kwargs: cmocka_test,
)
test(
  'agent_parts',
  executable(
    'test_agent_parts',
    'test_agent_parts.c',
    objects: agent_lib.extract_objects('loop.c', 'message.c', 'output.c'),
    dependencies: support_dep,
    link_args: '-Wl,--wrap=geteuid',
  ),
  suite: 'jvm',
  kwargs: cmocka_test,
)

# A JVM cannot load a sanitized library.
if sanitized
  subdir_done()
endif

python = find_program('python3')
workloads = meson.project_source_root() / 'stress/jvm'
java_sources = []
foreach name : ['Answer', 'ClassFile', 'Loader', 'Main', 'Redefinition', 'Threads', 'Unloading']
  java_sources += workloads / 'workloads' / name + '.java'
endforeach
foreach name : [
  'Allocations',
  'Attach',
  'BindingChecks',
  'BindingCost',
  'Lambdas',
  'LineChecks',
  'OddNames',
  'Probe',
  'Service',
]
  java_sources += 'programs' / name + '.java'
endforeach

fixtures = [
  agent_lib,
  shared_library('probe', 'probe.c', dependencies: [methodid_jvmti_dep, threads_dep]),
  shared_library('faulty-agent', 'faulty_agent.c', dependencies: jni_dep),
  custom_target(
    'programs',
    input: java_sources,
    output: 'programs.jar',
    command: [python, workloads / 'jdk.py', '@OUTPUT@', '@INPUT@'],
    build_by_default: true,
  ),
]

foreach name : ['workloads', 'control', 'binding', 'output', 'flamegraph', 'score']
  test(
    name,
    python,
    args: ['-B', files('harness.py'), meson.project_build_root(), 'test_' + name],
    depends: fixtures,
    suite: 'jvm',
    protocol: 'tap',
    timeout: 900,
  )
endforeach
