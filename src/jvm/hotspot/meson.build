cpu_dir = host_machine.cpu_family()
hotspot_sources = files(
  'capture.c',
  'classes.c',
  'code.c',
  'compiled_top.c',
  'connection.c',
  'eh_frame.c',
  'faults.c',
  'frames.c',
  'heap_frames.c',
  'heap_survey.c',
  'identity.c',
  'layout.c',
  'library_code.c',
  'lookahead.c',
  'memo.c',
  'method.c',
  'mirrors.c',
  'owners.c',
  'references.c',
  'self_check.c',
  'site_memo.c',
  'stubs.c',
  'survey.c',
  'top_frame.c',
  'unwind.c',
  'vm_flags.c',
  'walk.c',
  cpu_dir / 'calls.c',
  cpu_dir / 'decode.c',
  cpu_dir / 'machine.c',
)

hotspot_objects = static_library('hotspot-objects', hotspot_sources, kwargs: binding_objects).extract_all_objects(recursive: false)

methodid_hotspot_lib = build_target(
  'methodid-hotspot',
  objects: hotspot_objects,
  target_type: library_type,
  dependencies: [methodid_dep, threads_dep, dl_dep],
  link_args: [
    signal_safe_link_args,
    '-Wl,--version-script=' + meson.current_source_dir() / 'methodid-hotspot.map',
    '-Wl,-Bsymbolic-functions',
  ],
  link_depends: 'methodid-hotspot.map',
  version: meson.project_version(),
  soversion: 0,
  install: true,
  install_rpath: '$ORIGIN',
)

methodid_hotspot_dep = declare_dependency(
  link_with: methodid_hotspot_lib,
  dependencies: [methodid_dep, jni_dep],
)
meson.override_dependency('methodid-hotspot', methodid_hotspot_dep)

install_headers('../../../include/methodid/hotspot.h', subdir: 'methodid')
pkgconfig.generate(
  methodid_hotspot_lib,
  description: 'Samples HotSpot into a methodid registry, without jmethodIDs',
  requires: methodid_lib,
  libraries_private: ['-Wl,--exclude-libs=libmethodid-hotspot.a'],
)
