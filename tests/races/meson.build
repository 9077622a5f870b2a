races = {'host_wake': []}
# These single-step the library, which would take a sanitizer's runtime by surprise.
if host_machine.cpu_family() == 'x86_64' and not sanitized
  stepper = files('../support/stepper.c')
  races += {'first_sight': stepper, 'fork': stepper, 'header_reuse': stepper, 'warning_lowered': stepper}
endif

foreach name, helpers : races
  program = executable(
    'test_' + name,
    ['test_@0@.c'.format(name), helpers, support_sources],
    objects: methodid_lib.extract_all_objects(recursive: false),
    include_directories: [core_include, support_include],
    dependencies: [cmocka_dep, core_deps],
    link_args: '-Wl,-z,now',
  )
  test(name, program, suite: 'races', kwargs: cmocka_test)
endforeach
