named_dep = methodid_native_dep
if not names_native
  program = executable('test_without_names', 'test_without_names.c', dependencies: [support_dep, methodid_native_dep])
  test('native-without-names', program, suite: 'native', kwargs: cmocka_test)
  if not (serves_native and sanitized)
    subdir_done()
  endif
  # The sanitized builds are the embedding build, and the code that reads names needs them most.
  libdw_deps = [dependency('libdw'), dependency('libelf'), cc.find_library('supc++')]
  named_dep = declare_dependency(
    link_with: static_library(
      'native-with-names',
      [native_id_sources, native_name_sources],
      dependencies: [methodid_dep, libdw_deps, urcu_headers_dep],
      include_directories: core_include,
    ),
    dependencies: [methodid_dep, libdw_deps],
  )
endif

callers = []
is_plain = not sanitized and not meson.is_cross_build()
test_args = ['-DIS_PLAIN=@0@'.format(is_plain), '-DRELOADS=@0@'.format(is_plain ? 12000 : 1000)]
foreach which : ['first', 'other']
  caller = shared_module(which + '_caller', 'caller.c', c_args: '-DNAME=@0@_caller'.format(which), link_args: '-Wl,--build-id=sha1', override_options: ['b_sanitize=none'])
  callers += caller
  test_args += '-D@0@_PLUGIN="@1@"'.format(which.to_upper(), caller.full_path())
endforeach
test_object = static_library('test_native', 'test_native.c', c_args: test_args, dependencies: [support_dep, named_dep])
native_test = {'link_whole': test_object, 'dependencies': [support_dep, named_dep, dl_dep]}
program = executable('test_native', kwargs: native_test)
test('native', program, depends: callers, suite: 'native', kwargs: cmocka_test)
if is_plain
  test('native-plain', program, args: 'plain', depends: callers, suite: 'native', kwargs: cmocka_test)
endif

# The program never unloads, so it has names without a build ID. With gaps, its start is hard to find.
odd_program = executable('test_native_odd', link_args: '-Wl,--build-id=none,-z,max-page-size=0x200000', kwargs: native_test)
test('native-odd-program', odd_program, args: 'the_program_*', suite: 'native', kwargs: cmocka_test)

if build_preload and not sanitized
  # The rest start programs of the build machine's, or need what qemu lacks.
  emulated = ['-k', 'whole', '-k', 'threads_are',  '-k', 'unwinder', '-k', 'request_to_end']
  busy = executable('busy', 'busy.c', c_args: '-g', dependencies: [threads_dep, dl_dep])
  test(
    'preload',
    find_program('python3'),
    args: [files('test_preload.py'), preload_lib, busy, callers, meson.is_cross_build() ? emulated : []],
    suite: 'native',
    timeout: 600,
  )
endif

# ThreadSanitizer delays a signal until it has left the plugin.
if get_option('b_sanitize') == 'thread'
  subdir_done()
endif

compilers = [' '.join(cc.cmd_array())]
mode = sanitized ? 'sanitized' : 'emulated'
if is_plain
  mode = 'plain'
  compilers = ['gcc', 'clang']
endif
host = executable('native-host', ['host.c', 'reloading.c'], c_args: '-g', dependencies: [named_dep, threads_dep, dl_dep])
test('native-cases', find_program('python3'), args: [files('test_cases.py'), host, mode, compilers], suite: 'native', timeout: 600)
