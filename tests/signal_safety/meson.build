# The walk reads x86-64 code. Sanitizers add calls, and without inlining callbacks stay indirect.
if sanitized or host_machine.cpu_family() != 'x86_64' or get_option('optimization') not in ['2', '3']
  subdir_done()
endif
if get_option('default_library') == 'static'
  subdir_done()
endif

twin = shared_library(
  'unsafe_twin',
  'twin.c',
  include_directories: public_include,
  dependencies: threads_dep,
  link_args: '-Wl,-z,lazy',
)
test(
  'signal_safety',
  find_program('test_signal_safety.py'),
  args: [
    methodid_lib,
    twin,
    files('twin.c', '../../include/methodid/methodid.h', '../../include/methodid/diagnostics.h'),
  ],
  suite: 'signal_safety',
  timeout: 300,
)
