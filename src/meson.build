ck_dep = dependency('ck')
# liburcu is LGPL, so it is always linked dynamically.
urcu_dep = dependency('liburcu', static: false)
core_deps = [ck_dep, urcu_dep, threads_dep]

core_args = []
have_usdt = cc.has_header('sys/sdt.h', required: get_option('usdt'))
if have_usdt
  core_args += '-DMIDP_HAVE_USDT'
endif

core_sources = files(
  'accounts.c',
  'agent.c',
  'block.c',
  'callbacks.c',
  'capture.c',
  'class.c',
  'class_change.c',
  'collect.c',
  'diagnostics/describe.c',
  'diagnostics/events.c',
  'diagnostics/locate.c',
  'diagnostics/quote.c',
  'diagnostics/registers.c',
  'diagnostics/report.c',
  'diagnostics/stacks.c',
  'diagnostics/survey.c',
  'diagnostics/text.c',
  'diagnostics/usage.c',
  'grace.c',
  'hold.c',
  'index.c',
  'lock.c',
  'method.c',
  'pin.c',
  'readers.c',
  'region.c',
  'registry.c',
  'resolve.c',
  'resolve_copy.c',
  'resolve_handles.c',
  'shutdown.c',
  'slab.c',
  'status.c',
  'symbols.c',
  'table.c',
  'threads.c',
  'unload.c',
)

methodid_lib = library(
  'methodid',
  core_sources,
  c_args: core_args,
  dependencies: core_deps,
  include_directories: public_include,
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

methodid_dep = declare_dependency(link_with: methodid_lib, include_directories: public_include)
meson.override_dependency('methodid', methodid_dep)

install_headers(
  '../include/methodid/methodid.h',
  '../include/methodid/diagnostics.h',
  subdir: 'methodid',
)
pkgconfig.generate(
  methodid_lib,
  description: 'Stable method IDs for profiler agents',
  # A static copy stays private to the agent that links it.
  libraries_private: ['-Wl,--exclude-libs=libmethodid.a'],
)
