# The walk reads x86-64 code. Sanitizers add calls, and without inlining callbacks stay indirect.
if sanitized or host_machine.cpu_family() != 'x86_64' or get_option('optimization') not in ['2', '3']
  subdir_done()
endif
if get_option('default_library') == 'static' or embed
  subdir_done()
endif

headers = '../../include/methodid'
checked = [methodid_lib, files(headers / 'methodid.h'), methodid_lib, files(headers / 'diagnostics.h')]
checked += [methodid_lib, files(headers / 'sampler.h'), methodid_lib, files(headers / 'samples.h')]
if build_jvmti
  checked += [methodid_jvmti_lib, files(headers / 'jvmti.h')]
  checked += [methodid_hotspot_lib, files(headers / 'hotspot.h')]
  checked += [methodid_jvm_lib, files(headers / 'jvm.h')]
endif

twin = shared_library(
  'unsafe_twin',
  'twin.c',
  include_directories: public_include,
  dependencies: threads_dep,
  c_args: '-fplt',
  link_args: '-Wl,-z,lazy',
)
test(
  'signal_safety',
  find_program('test_signal_safety.py'),
  args: [twin, files('twin.c'), checked],
  suite: 'signal_safety',
  timeout: 300,
)
