test(
  'consumers',
  find_program('python3'),
  args: [files('test_consumers.py'), meson.project_source_root(), build_jvmti.to_string(), build_preload.to_string()],
  suite: 'install',
  timeout: 900,
  priority: 1,
)

small_examples = '../../agent-example/small'

# The test builds these against the installed library. Here they are only made known to the linters.
static_library(
  'consumers',
  small_examples / 'runtime.c',
  small_examples / 'native_stacks.c',
  build_jvmti ? small_examples / 'exception_profiler.c' : [],
  dependencies: build_jvmti ? methodid_jvmti_dep : methodid_dep,
)

if build_jvmti
  program = executable('test_guide_flush', 'test_guide_flush.c', include_directories: small_examples, dependencies: [support_dep, methodid_jvmti_dep])
  test('guide_flush', program, suite: 'examples', kwargs: cmocka_test)
endif
