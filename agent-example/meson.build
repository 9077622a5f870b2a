agent_option = get_option('agent').require(build_jvmti, error_message: 'it needs -Djvmti')
protobuf_dep = dependency('libprotobuf-c', required: agent_option)
zlib_dep = dependency('zlib', required: agent_option)
protoc = find_program('protoc-c', required: agent_option)
build_agent = protobuf_dep.found() and zlib_dep.found() and protoc.found()
if not build_agent
  subdir_done()
endif

# The page goes into the agent as a C string. Escaping `?` keeps trigraphs out of it.
page = import('fs').read('writing/flamegraph.html')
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

pprof_messages = custom_target(
  'pprof-messages',
  input: 'writing/pprof.proto',
  output: ['pprof.pb-c.c', 'pprof.pb-c.h'],
  command: [protoc, '--proto_path=@CURRENT_SOURCE_DIR@/writing', '--c_out=@OUTDIR@', 'pprof.proto'],
)

agent_include = include_directories('.')
agent_lib = shared_library(
  'methodid-agent',
  'advice.c',
  'agent.c',
  'files.c',
  'loaders.c',
  'options.c',
  'session.c',
  'summary.c',
  'base/amount.c',
  'base/jvm.c',
  'base/loop.c',
  'base/message.c',
  'base/table.c',
  'sampling/alloc_sampler.c',
  'sampling/census.c',
  'sampling/cpu_sampler.c',
  'sampling/cpu_signal.c',
  'sampling/garbage.c',
  'sampling/hotspot_walker.c',
  'sampling/java_threads.c',
  'sampling/jvmti_walker.c',
  'sampling/live_objects.c',
  'sampling/recorder.c',
  'sampling/sample.c',
  'sampling/thread_names.c',
  'sampling/threads.c',
  'sampling/timers.c',
  'sampling/walker.c',
  'writing/collapsed.c',
  'writing/file_name.c',
  'writing/flamegraph.c',
  'writing/frames.c',
  'writing/output.c',
  'writing/pprof.c',
  'writing/profile.c',
  'writing/selection.c',
  flamegraph_page,
  pprof_messages,
  dependencies: [
    methodid_hotspot_dep,
    methodid_jvmti_dep,
    protobuf_dep,
    zlib_dep,
    threads_dep,
    dependency('dl'),
    cc.find_library('m'),
  ],
  gnu_symbol_visibility: 'hidden',
  link_args: [signal_safe_link_args, '-Wl,--exclude-libs=ALL'],
  install: true,
  install_rpath: '$ORIGIN',
)
