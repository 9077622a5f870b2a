test(
  'consumers',
  find_program('python3'),
  args: [files('test_consumers.py'), meson.project_source_root(), build_jvmti.to_string()],
  suite: 'install',
  timeout: 900,
  priority: 1,
)

# The test builds these against the installed library. Here they are only made known to the linters.
static_library(
  'consumers',
  build_jvmti ? ['runtime.c', 'exception_profiler.c'] : ['runtime.c'],
  dependencies: build_jvmti ? methodid_jvmti_dep : methodid_dep,
)

if build_jvmti
  program = executable('test_guide_flush', 'test_guide_flush.c', dependencies: [support_dep, methodid_jvmti_dep])
  test('guide_flush', program, suite: 'examples', kwargs: cmocka_test)
endif
