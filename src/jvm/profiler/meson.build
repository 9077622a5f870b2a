profiler_sources = files(
  'call_trace.c',
  'connection.c',
  'debug_info.c',
  'flush.c',
  'parts.c',
  'queries.c',
  'record.c',
  'signal_context.c',
  'walk.c',
)

profiler_objects = static_library('profiler-objects', profiler_sources, kwargs: binding_objects).extract_all_objects(recursive: false)

methodid_jvm_lib = build_target(
  'methodid-jvm',
  objects: profiler_objects,
  target_type: library_type,
  link_with: [methodid_hotspot_lib, methodid_jvmti_lib],
  dependencies: [methodid_dep, threads_dep, dl_dep],
  link_args: [
    signal_safe_link_args,
    '-Wl,--version-script=' + meson.current_source_dir() / 'methodid-jvm.map',
    '-Wl,-Bsymbolic-functions',
  ],
  link_depends: 'methodid-jvm.map',
  version: meson.project_version(),
  soversion: 0,
  install: true,
  install_rpath: '$ORIGIN',
)

# A profiler's signal handler must stay loaded, even if its attach fails later.
stay_loaded = '-Wl,-z,nodelete'
methodid_jvm_dep = declare_dependency(
  link_with: methodid_jvm_lib,
  link_args: stay_loaded,
  dependencies: [methodid_hotspot_dep, methodid_jvmti_dep],
)
meson.override_dependency('methodid-jvm', methodid_jvm_dep)

install_headers('../../../include/methodid/jvm.h', subdir: 'methodid')
pkgconfig.generate(
  methodid_jvm_lib,
  description: 'All that a JVM profiler needs but its timer and its file format',
  requires: [methodid_hotspot_lib, methodid_jvmti_lib, methodid_lib],
  libraries: stay_loaded,
  libraries_private: ['-Wl,--exclude-libs=libmethodid-jvm.a'],
)
