if not build_jvmti
  subdir_done()
endif

# The page goes into the agent as a C string. Escaping `?` keeps trigraphs out of it.
page = import('fs').read('flamegraph.html')
foreach pair : [['\\', '\\\\'], ['"', '\\"'], ['?', '\\?'], ['\n', '\\n']]
  page = page.replace(pair[0], pair[1])
endforeach
page_parts = page.split('/*PROFILE*/')
flamegraph_page = configure_file(
  output: 'flamegraph_page.h',
  configuration: {
    'PAGE_BEFORE_PROFILE': '"' + page_parts[0] + '"',
    'PAGE_AFTER_PROFILE': '"' + page_parts[1] + '"',
  },
)

agent_lib = shared_library(
  'methodid-agent',
  'agent.c',
  'alloc_sampler.c',
  'cpu_sampler.c',
  'flamegraph.c',
  'hotspot_walker.c',
  'jvm.c',
  'jvmti_walker.c',
  'loop.c',
  'message.c',
  'options.c',
  'output.c',
  'profile.c',
  'recorder.c',
  'running_threads.c',
  'session.c',
  'summary.c',
  'table.c',
  'timers.c',
  'walker.c',
  flamegraph_page,
  dependencies: [methodid_hotspot_dep, methodid_jvmti_dep, threads_dep, dependency('dl'), cc.find_library('m')],
  gnu_symbol_visibility: 'hidden',
  link_args: [signal_safe_link_args, '-Wl,--exclude-libs=ALL'],
  install: true,
  install_rpath: '$ORIGIN',
)
