native_option = get_option('native')
serves_native = cc.has_function('_dl_find_object', prefix: '#define _GNU_SOURCE\n#include <dlfcn.h>')
names_native = serves_native and not embed

native_deps = []
if names_native
  # Only the demangler is taken from this archive. libstdc++ would take the place of a host's own.
  native_deps = [
    dependency('libdw', version: '>=0.171', required: native_option, static: false),
    dependency('libelf', required: native_option, static: false),
    cc.find_library('supc++', required: native_option),
  ]
endif
build_native = native_option.allowed()
foreach native_dep : native_deps
  build_native = build_native and native_dep.found()
endforeach
serves_native = serves_native and build_native
names_native = names_native and build_native
if not build_native
  subdir_done()
endif

native_id_sources = files('capture.c', 'connection.c', 'image.c', 'kept_file.c', 'library.c')
native_name_sources = files('debug_info.c', 'elf_copy.c', 'names.c', 'symbolize.c')
native_sources = files('unsupported.c')
if serves_native
  native_sources = [native_id_sources, embed ? files('without_libdw.c') : native_name_sources]
endif

methodid_native_lib = build_target(
  'methodid-native',
  native_sources,
  target_type: library_type,
  dependencies: [methodid_dep, native_deps, threads_dep, urcu_headers_dep],
  include_directories: core_include,
  gnu_symbol_visibility: 'hidden',
  link_args: [
    signal_safe_link_args,
    '-Wl,--version-script=' + meson.current_source_dir() / 'methodid-native.map',
    '-Wl,-Bsymbolic-functions',
  ],
  link_depends: 'methodid-native.map',
  version: meson.project_version(),
  soversion: 0,
  install: true,
  install_rpath: '$ORIGIN',
)

methodid_native_dep = declare_dependency(link_with: methodid_native_lib, dependencies: methodid_dep)
meson.override_dependency('methodid-native', methodid_native_dep)

install_headers('../../include/methodid/native.h', subdir: 'methodid')
pkgconfig.generate(
  methodid_native_lib,
  description: 'IDs for native code that keep their names after dlclose',
  requires: methodid_lib,
  libraries_private: ['-Wl,--exclude-libs=libmethodid-native.a'],
)
