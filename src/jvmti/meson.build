jvmti_option = get_option('jvmti')
build_jvmti = add_languages('java', required: jvmti_option, native: false)
if build_jvmti
  # Headers only: the JVM that loads an agent supplies the code. JDK 11's declare heap sampling.
  jni_dep = dependency('jni', version: '>=11', required: jvmti_option, include_type: 'system')
  build_jvmti = jni_dep.found()
endif
if not build_jvmti
  subdir_done()
endif

jvmti_sources = files(
  'capture.c',
  'claims.c',
  'classes.c',
  'connection.c',
  'events.c',
  'java_agents.c',
  'look_back.c',
  'methods.c',
  'names.c',
  'records.c',
  'redefinition.c',
  'text.c',
)

# Compiled apart from the library, whose .pc file would otherwise have this JDK's directories.
binding_objects = {
  'dependencies': [jni_dep, threads_dep, urcu_headers_dep],
  'include_directories': core_include,
  'gnu_symbol_visibility': 'hidden',
  'pic': true,
  'build_by_default': false,
}
jvmti_objects = static_library('jvmti-objects', jvmti_sources, kwargs: binding_objects).extract_all_objects(recursive: false)

methodid_jvmti_lib = build_target(
  'methodid-jvmti',
  objects: jvmti_objects,
  target_type: library_type,
  dependencies: [methodid_dep, threads_dep],
  link_args: [
    signal_safe_link_args,
    '-Wl,--version-script=' + meson.current_source_dir() / 'methodid-jvmti.map',
    '-Wl,-Bsymbolic-functions',
  ],
  link_depends: 'methodid-jvmti.map',
  version: meson.project_version(),
  soversion: 0,
  install: true,
  install_rpath: '$ORIGIN',
)

methodid_jvmti_dep = declare_dependency(
  link_with: methodid_jvmti_lib,
  dependencies: [methodid_dep, jni_dep],
)
meson.override_dependency('methodid-jvmti', methodid_jvmti_dep)

install_headers('../../include/methodid/jvmti.h', subdir: 'methodid')
pkgconfig.generate(
  methodid_jvmti_lib,
  description: 'Connects a methodid registry to a JVM',
  requires: methodid_lib,
  libraries_private: ['-Wl,--exclude-libs=libmethodid-jvmti.a'],
)
