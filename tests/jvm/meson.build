test(
  'names',
  executable('test_names', 'test_names.c', dependencies: [methodid_jvmti_dep, cmocka_dep]),
  suite: 'jvm',
  kwargs: cmocka_test,
)
test(
  'users',
  executable('test_users', 'test_users.c', include_directories: core_include, dependencies: [support_dep, urcu_headers_dep]),
  suite: 'jvm',
  kwargs: cmocka_test,
)
test(
  'agent_parts',
  executable(
    'test_agent_parts',
    'test_agent_parts.c',
    link_with: shared_parts,
    include_directories: agent_include,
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
foreach name : ['Answer', 'ClassFile', 'Loader', 'Main', 'Redefinition', 'Stall', 'Threads', 'Unloading']
  java_sources += workloads / 'workloads' / name + '.java'
endforeach
foreach name : [
  'Allocations',
  'Attach',
  'BindingChecks',
  'BindingCost',
  'ConnectCost',
  'Endpoints',
  'FrontDoor',
  'FrontDoorChecks',
  'Hazards',
  'Hosts',
  'HotSpotChecks',
  'HotSpotLoaderChecks',
  'HotSpotProbe',
  'HotSpotSample',
  'Kinds',
  'Lambdas',
  'LineChecks',
  'ManyClasses',
  'Neighbour',
  'OddNames',
  'Probe',
  'Service',
  'SlowPaths',
  'Splits',
  'Stubs',
]
  java_sources += 'programs' / name + '.java'
endforeach

fixtures = [
  agent_lib,
  continuous_profiler,
  leaf_profiler,
  shared_library('probe', 'probe.c', dependencies: [methodid_jvmti_dep, threads_dep]),
  shared_library('front-door', 'front_door.c', dependencies: [methodid_jvm_dep, threads_dep], link_args: '-Wl,-z,now'),
  shared_library('neighbour', 'neighbour.c', dependencies: [jni_dep, threads_dep]),
  shared_library('hosts', 'hosts.c', dependencies: [jni_dep, threads_dep, dl_dep], link_args: '-Wl,-z,now'),
  shared_library('faulty-agent', 'faulty_agent.c', dependencies: jni_dep),
  shared_library(
    'hotspot-probe',
    ['hotspot_probe.c', 'hotspot_sampling.c', 'hotspot_staging.c', 'hotspot_symbols.c'],
    gnu_symbol_visibility: 'hidden',
    dependencies: [methodid_hotspot_dep, methodid_jvmti_dep, threads_dep],
  ),
  shared_library(
    'front-door-scripted',
    ['front_door.c', 'scripted_walker.c'],
    objects: profiler_objects,
    dependencies: [methodid_hotspot_dep, methodid_jvmti_dep, threads_dep, dl_dep],
    link_args: ['-Wl,-z,now', '-Wl,--wrap=mid_hotspot_sample'],
  ),
  shared_library('wall-clock', 'wall_clock.c', dependencies: dependency('dl')),
  shared_library('each-signal', 'each_signal.c', dependencies: [methodid_hotspot_dep, threads_dep]),
  shared_library('slow-collector', 'slow_collector.c', dependencies: jni_dep),
  shared_library(
    'spoiler',
    'spoiler.c',
    include_directories: core_include,
    dependencies: [jni_dep, threads_dep, dependency('dl'), urcu_headers_dep],
  ),
]
leak_example = '../../agent-example/demo/leak'
foreach name, sources : {
  'programs': java_sources,
  'server': leak_example / 'Server.java',
  'shop': leak_example / 'shop/Shop.java',
}
  fixtures += custom_target(
    name,
    input: sources,
    output: name + '.jar',
    command: [python, workloads / 'jdk.py', '@OUTPUT@', '@INPUT@'],
    build_by_default: true,
  )
endforeach

suites = ['workloads', 'control', 'binding', 'front_door', 'output', 'flamegraph', 'score', 'weights', 'harmless', 'loaders', 'habits', 'sharing', 'hosts', 'endings']
suites += ['hotspot', 'walker', 'kinds', 'virtual_threads']
if is_variable('census_agent')
  suites += 'census'
  fixtures += census_agent
endif

alias_target('jvm-fixtures', fixtures)
foreach name : suites
  test(
    name,
    python,
    args: ['-B', files('harness.py'), meson.project_build_root(), 'test_' + name],
    depends: fixtures,
    suite: 'jvm',
    protocol: 'tap',
    timeout: 900,
    priority: 1, # the longest first, so that no core is idle at the end
  )
endforeach
