ck_dep = dependency('ck')
ck_objects = []
if embed
  # The only part of ck that is not in its headers goes into our own archive.
  ck_objects = custom_target(
    'ck-epoch',
    input: ck_dep.get_variable('libdir') / 'libck.a',
    output: 'ck_epoch.o',
    command: [find_program('ar'), 'p', '@INPUT@', 'ck_epoch.o'],
    capture: true,
  )
  # Not a partial dependency, which methodid.pc would require.
  add_project_arguments('-I' + ck_dep.get_variable('includedir'), language: 'c')
  ck_dep = declare_dependency()
  urcu_dep = declare_dependency(include_directories: 'embed')
else
  # liburcu is LGPL, so it is always linked dynamically.
  urcu_dep = dependency('liburcu', static: false)
endif
urcu_headers_dep = urcu_dep.partial_dependency(compile_args: true, includes: true)
dl_dep = dependency('dl')
core_deps = [ck_dep, urcu_dep, threads_dep, dl_dep]

core_include = [public_include, include_directories('.')]

core_args = []
have_usdt = cc.has_header('sys/sdt.h', required: get_option('usdt'))
if have_usdt
  core_args += '-DMIDP_HAVE_USDT'
endif

core_sources = files(
  'api/agent_calls.c',
  'api/collector_calls.c',
  'api/diagnostic_calls.c',
  'api/enter.c',
  'api/fork.c',
  'api/registry.c',
  'api/runtime_calls.c',
  'api/sharing.c',
  'api/signal_safe.c',
  'api/status.c',
  'api/version.c',
  'base/accounts.c',
  'base/doorbell.c',
  'base/lock.c',
  'base/process.c',
  'base/region.c',
  'base/slab.c',
  'base/stacks.c',
  'base/table_pool.c',
  'diagnostics/describe.c',
  'diagnostics/largest.c',
  'diagnostics/locate.c',
  'diagnostics/quote.c',
  'diagnostics/registers.c',
  'diagnostics/report.c',
  'diagnostics/stats.c',
  'diagnostics/survey.c',
  'diagnostics/tags.c',
  'diagnostics/text.c',
  'read/capture.c',
  'read/find.c',
  'read/grace.c',
  'read/lookup.c',
  'read/newborn_table.c',
  'read/readers.c',
  'read/resolve.c',
  'read/resolve_copy.c',
  'read/resolve_handles.c',
  'read/sight.c',
  'read/sight_class.c',
  'reclaim/attach.c',
  'reclaim/callbacks.c',
  'reclaim/collector.c',
  'reclaim/holds.c',
  'reclaim/pace.c',
  'reclaim/pins.c',
  'reclaim/reclaim.c',
  'reclaim/threads.c',
  'runtime/adopt.c',
  'runtime/arena.c',
  'runtime/block.c',
  'runtime/class.c',
  'runtime/index_writer.c',
  'runtime/method.c',
  'runtime/register.c',
  'runtime/reserve.c',
  'runtime/runtime.c',
  'runtime/sweep.c',
  'runtime/symbols.c',
  'runtime/unloads.c',
  'sampler/debts.c',
  'sampler/rests.c',
  'sampler/sampler.c',
  'sampler/switch_stack.c',
  'samples/add.c',
  'samples/chunks.c',
  'samples/flush.c',
  'samples/kept.c',
  'samples/resolver.c',
  'samples/slots.c',
  'samples/stack.c',
  'samples/table.c',
  'samples/trie.c',
)

methodid_lib = build_target(
  'methodid',
  core_sources,
  ck_objects,
  target_type: library_type,
  c_args: core_args,
  dependencies: core_deps,
  include_directories: core_include,
  gnu_symbol_visibility: 'hidden',
  link_args: [
    signal_safe_link_args,
    '-Wl,--version-script=' + meson.current_source_dir() / 'methodid.map',
    '-Wl,-Bsymbolic-functions',
  ],
  link_depends: 'methodid.map',
  version: meson.project_version(),
  soversion: 0,
  install: true,
)

methodid_dep = declare_dependency(link_with: methodid_lib, include_directories: public_include, link_args: bind_now)
meson.override_dependency('methodid', methodid_dep)

# For tests: with slices this short, the mutex is released at nearly every point where it can be.
if build_tests
  tiny_slices_args = ['-DMIDP_SLICE_STEPS=3']
  # Only these use the macro, so only they are compiled again.
  slicing_sources = files('base/lock.c', 'reclaim/pace.c', 'reclaim/threads.c', 'runtime/index_writer.c', 'runtime/sweep.c')
  shared_sources = []
  foreach source : core_sources
    shared_sources += source in slicing_sources ? [] : source
  endforeach
  tiny_slices_lib = static_library(
    'tiny-slices',
    slicing_sources,
    ck_objects,
    objects: methodid_lib.extract_objects(shared_sources),
    c_args: tiny_slices_args,
    dependencies: core_deps,
    include_directories: core_include,
  )
  tiny_slices_dep = declare_dependency(link_with: tiny_slices_lib, include_directories: public_include, dependencies: core_deps)
endif

install_headers(
  '../include/methodid/methodid.h',
  '../include/methodid/diagnostics.h',
  '../include/methodid/sampler.h',
  '../include/methodid/samples.h',
  subdir: 'methodid',
)
pkgconfig.generate(
  methodid_lib,
  description: 'Stable method IDs for profiler agents',
  libraries: bind_now,
  # A static copy stays private to the agent that links it.
  libraries_private: ['-Wl,--exclude-libs=libmethodid.a'],
)
