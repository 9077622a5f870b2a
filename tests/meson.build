cmocka_test = {'protocol': 'tap', 'env': ['CMOCKA_MESSAGE_OUTPUT=TAP'], 'timeout': 300}

support_sources = files('support/support.c')
support_include = include_directories('support')
support_dep = declare_dependency(
  link_with: static_library(
    'support',
    support_sources,
    dependencies: [cmocka_dep, threads_dep],
    include_directories: public_include,
  ),
  include_directories: support_include,
  dependencies: [methodid_dep, cmocka_dep, threads_dep],
)

# Its structs have other layouts. A sanitized build, which compiles slowly, leaves that to the plain one.
other_copy = shared_library(
  'other-copy',
  sanitized ? [] : [core_sources, ck_objects],
  objects: sanitized ? methodid_lib.extract_all_objects(recursive: false) : [],
  c_args: ['-w', '-DCACHE_LINE=256'],
  dependencies: core_deps,
  include_directories: core_include,
  gnu_symbol_visibility: 'hidden',
  link_args: '-Wl,-Bsymbolic',
  override_options: ['debug=false', 'optimization=g'], # at 0, each file compiles all of ck's inline functions
)
other_copy_dep = declare_dependency(
  sources: 'support/other_copy.c',
  compile_args: '-DOTHER_COPY="@0@"'.format(other_copy.full_path()),
  dependencies: [support_dep, dl_dep],
)

foreach folder : ['core', 'diagnostics', 'hotspot', 'races', 'signal_safety']
  subdir(folder)
endforeach
if build_native
  subdir('native')
endif
# It has one thread.
if get_option('b_sanitize') != 'thread'
  subdir('property')
endif
if not sanitized and not embed and not meson.is_cross_build()
  subdir('abi')
  subdir('consumers')
  test('layers', find_program('python3'), args: [files('check_layers.py'), meson.project_source_root()], suite: 'abi')
endif
if build_agent and not (embed and meson.is_cross_build())
  subdir('jvm')
endif
