# The parts of src/jvm/hotspot that need no JVM, and so can run under the sanitizers.
hotspot_dir = meson.project_source_root() / 'src/jvm/hotspot'
cpu = host_machine.cpu_family()
hotspot_parts_dep = declare_dependency(
  include_directories: [core_include, include_directories('.', 'no_jvm')],
  dependencies: [threads_dep, dependency('dl'), urcu_headers_dep],
)

static_copy = shared_module(
  'static-copy',
  hotspot_dir / 'faults.c',
  'static_copy.c',
  dependencies: hotspot_parts_dep,
)

# The table of guarded reads must survive this. Only lld would drop it.
drop_unused = cc.get_supported_link_arguments('-fuse-ld=lld', '-Wl,--gc-sections')

foreach name, parts : {
  'decode': [hotspot_dir / cpu / 'decode.c'],
  'memo': [hotspot_dir / 'memo.c', hotspot_dir / 'method.c'],
  'owners': [hotspot_dir / 'owners.c'],
  'references': [hotspot_dir / 'references.c', hotspot_dir / 'vm_flags.c'],
  'site_memo': [hotspot_dir / 'code.c', hotspot_dir / 'frames.c', hotspot_dir / 'site_memo.c'],
  'peek': [hotspot_dir / 'faults.c'],
}
  program = executable(
    'test_' + name,
    [(name == 'decode' ? cpu : '.') / 'test_@0@.c'.format(name), parts],
    c_args: '-DSTATIC_COPY="@0@"'.format(static_copy.full_path()),
    dependencies: [support_dep, hotspot_parts_dep],
    link_args: name == 'peek' ? drop_unused : [],
  )
  test(name, program, depends: static_copy, suite: 'hotspot', kwargs: cmocka_test)
endforeach

walker_sources = []
foreach part : ['code.c', 'eh_frame.c', 'frames.c', 'lookahead.c', 'method.c', 'site_memo.c', 'compiled_top.c', 'library_code.c', 'top_frame.c', cpu / 'calls.c', cpu / 'decode.c', cpu / 'machine.c']
  walker_sources += hotspot_dir / part
endforeach
program = executable(
  'test_top_frame',
  [cpu / 'test_top_frame.c', 'made_up_jvm.c', walker_sources],
  dependencies: [support_dep, hotspot_parts_dep],
  link_args: '-Wl,--wrap=midp_find_blob,--eh-frame-hdr', # which musl-gcc leaves out
)
test('top_frame', program, suite: 'hotspot', kwargs: cmocka_test)
