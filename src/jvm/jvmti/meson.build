jvmti_sources = files(
  '../common/names.c',
  '../common/text.c',
  'capture.c',
  'claims.c',
  'classes.c',
  'connection.c',
  'events.c',
  'java_agents.c',
  'look_back.c',
  'methods.c',
  'records.c',
  'redefinition.c',
)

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

install_headers('../../../include/methodid/jvmti.h', subdir: 'methodid')
pkgconfig.generate(
  methodid_jvmti_lib,
  description: 'Connects a methodid registry to a JVM',
  requires: methodid_lib,
  libraries_private: ['-Wl,--exclude-libs=libmethodid-jvmti.a'],
)
