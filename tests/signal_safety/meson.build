# Sanitizers add calls, and without inlining callbacks stay indirect.
if sanitized or get_option('optimization') not in ['2', '3']
  subdir_done()
endif
if get_option('default_library') == 'static' or embed
  subdir_done()
endif

# A cross file must name those for its CPU.
walk_env = environment()
foreach name : ['nm', 'objdump', 'readelf']
  walk_tool = find_program(name, required: false)
  if not walk_tool.found()
    warning('the signal_safety test needs ' + name)
    subdir_done()
  endif
  walk_env.set(name.to_upper(), walk_tool.full_path())
endforeach
walk_env.set('LIBRARY_DIRS', ck_dep.get_variable('libdir'), urcu_dep.get_variable('libdir'))

headers = '../../include/methodid'
checked = [methodid_lib, files(headers / 'methodid.h'), methodid_lib, files(headers / 'diagnostics.h')]
checked += [methodid_lib, files(headers / 'sampler.h'), methodid_lib, files(headers / 'samples.h')]
if build_jvmti
  checked += [methodid_jvmti_lib, files(headers / 'jvmti.h')]
  checked += [methodid_hotspot_lib, files(headers / 'hotspot.h')]
  checked += [methodid_jvm_lib, files(headers / 'jvm.h')]
endif

if serves_native
  checked += [methodid_native_lib, files(headers / 'native.h')]
endif

twin = shared_library(
  'unsafe_twin',
  'twin.c',
  include_directories: public_include,
  dependencies: threads_dep,
  c_args: ['-fplt', '-fjump-tables'],
  link_args: '-Wl,-z,lazy',
)
# Its calls go through the GOT, as the library's do, and it has the checks that distributions add.
hardened_twin = shared_library(
  'unsafe_hardened_twin',
  'twin.c',
  include_directories: public_include,
  dependencies: threads_dep,
  c_args: [
    '-fstack-protector-all',
    host_machine.cpu_family() == 'aarch64' ? '-mbranch-protection=standard' : '-fcf-protection',
  ],
  link_args: bind_now,
)
test(
  'signal_safety',
  find_program('test_signal_safety.py'),
  args: [twin, hardened_twin, files('twin.c'), checked],
  env: walk_env,
  suite: 'signal_safety',
  timeout: 300,
)
