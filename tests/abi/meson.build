python = find_program('python3')

# One program, against this library and against a later one in which every struct has grown.
headers = files('../../include/methodid/methodid.h', '../../include/methodid/diagnostics.h', '../../include/methodid/sampler.h', '../../include/methodid/samples.h')
jni_deps = build_jvmti ? [jni_dep] : []
if build_jvmti
  headers += files('../../include/methodid/jvmti.h', '../../include/methodid/hotspot.h', '../../include/methodid/jvm.h')
endif
grown_header = custom_target(
  'grown-header',
  input: headers,
  output: 'grown.h',
  command: [python, files('grow_structs.py'), '@OUTPUT@', '@INPUT@'],
)
grown_lib = static_library(
  'grown',
  [grown_header, core_sources, build_jvmti ? [jvmti_sources, hotspot_sources, profiler_sources] : []],
  c_args: ['-w', '-include', grown_header.full_path()],
  dependencies: [core_deps, jni_deps],
  include_directories: core_include,
  override_options: ['optimization=g', 'debug=false'],
  build_by_default: false,
)
present_libs = [methodid_lib, build_jvmti ? [methodid_jvmti_lib, methodid_jvm_lib] : []]
foreach name, libraries : {'struct-sizes': present_libs, 'struct-sizes-on-grown': grown_lib}
  program = executable(
    name,
    ['test_struct_sizes.c', support_sources],
    c_args: build_jvmti ? '-DWITH_JVMTI' : [],
    include_directories: [public_include, support_include],
    link_with: libraries,
    dependencies: [cmocka_dep, core_deps, jni_deps],
    build_by_default: false,
  )
  test(name, program, suite: name.endswith('grown') ? 'long' : 'abi', kwargs: cmocka_test)
endforeach

test('calls', python, args: [files('check_calls.py'), meson.project_source_root()], suite: 'abi')

# abidw reads the types from the debug information.
if not get_option('debug') or get_option('default_library') != 'both'
  subdir_done()
endif

interfaces = {'methodid': [methodid_lib, ['methodid.h', 'diagnostics.h', 'sampler.h', 'samples.h']]}
if build_jvmti
  interfaces += {'methodid-jvmti': [methodid_jvmti_lib, ['jvmti.h']]}
  interfaces += {'methodid-hotspot': [methodid_hotspot_lib, ['hotspot.h']]}
  interfaces += {'methodid-jvm': [methodid_jvm_lib, ['jvm.h']]}
endif

if names_native
  interfaces += {'methodid-native': [methodid_native_lib, ['native.h']]}
endif

foreach name, interface : interfaces
  arguments = [interface[0].get_shared_lib(), interface[0].get_static_lib(), meson.current_source_dir() / name + '.abi']
  foreach header : interface[1]
    arguments += files('../../include/methodid' / header)
  endforeach
  test(name, python, args: [files('check_abi.py'), arguments], suite: 'abi')
  run_target('update-abi-' + name, command: [python, files('check_abi.py'), '--update', arguments])
endforeach
