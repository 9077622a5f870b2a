races = {'host_wake': []}
# These single-step the library, which would take a sanitizer's runtime by surprise.
if host_machine.cpu_family() == 'x86_64' and not sanitized
  stepper = files('../support/stepper.c')
  races += {'header_reuse': stepper, 'warning_lowered': stepper}
endif

foreach name, helpers : races
  program = executable('test_' + name, 'test_@0@.c'.format(name), helpers, dependencies: support_dep)
  test(name, program, suite: 'races', kwargs: cmocka_test)
endforeach
