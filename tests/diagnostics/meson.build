foreach name : ['describe', 'events', 'report', 'sighted']
  program = executable('test_' + name, 'test_@0@.c'.format(name), dependencies: support_dep)
  test(name, program, suite: 'diagnostics', kwargs: cmocka_test)
endforeach

if meson.is_cross_build() or get_option('b_sanitize') == 'thread'
  subdir_done()
endif

# In a plain build this is a sanitized host around a library that is not.
asan_host = executable(
  'asan_host',
  'host.c',
  dependencies: support_dep,
  c_args: '-fsanitize=address',
  link_args: '-fsanitize=address',
)
host = executable('host', 'host.c', dependencies: support_dep)

cases = ['Sanitizers']
if not sanitized
  cases += have_usdt ? ['Plain', 'Probes'] : ['Plain']
endif
foreach case : cases
  test(
    case.to_lower(),
    find_program('python3'),
    args: [files('test_tools.py'), host, asan_host, case],
    suite: 'diagnostics',
    timeout: 300,
  )
endforeach
