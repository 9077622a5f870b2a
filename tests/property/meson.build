sources = ['agent_calls.c', 'compare.c', 'model.c', 'runtime_calls.c', 'sight_calls.c', 'test_property.c']
program = executable('test_property', sources, dependencies: support_dep)
test('property', program, suite: 'property', kwargs: cmocka_test)
if not sanitized
  test('property-long', program, args: ['1000', '30000'], suite: 'long', kwargs: cmocka_test)
endif

elsewhere = executable(
  'test_property_in_other_copy',
  objects: program.extract_all_objects(recursive: false),
  dependencies: other_copy_dep,
  link_args: '-Wl,--wrap=mid_registry_create',
)
test('property-in-other-copy', elsewhere, depends: other_copy, suite: 'property', kwargs: cmocka_test)

program = executable(
  'test_property_tiny_slices',
  [sources, support_sources],
  include_directories: support_include,
  dependencies: [tiny_slices_dep, cmocka_dep],
)
test('property-tiny-slices', program, suite: ['property', 'tiny-slices'], kwargs: cmocka_test)
