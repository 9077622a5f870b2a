if build_jvmti
  continuous_profiler = shared_library(
    'continuous-profiler',
    'small/continuous_profiler.c',
    dependencies: [methodid_jvm_dep, threads_dep],
    link_args: '-Wl,--exclude-libs=ALL',
  )

  # With a copy of the libraries of its own, as a real profiler would have.
  leaf_profiler = shared_library(
    'leaf-profiler',
    'small/leaf_profiler.c',
    objects: [
      hotspot_objects,
      methodid_lib.extract_all_objects(recursive: false),
    ],
    include_directories: public_include,
    dependencies: [core_deps, jni_dep],
    gnu_symbol_visibility: 'hidden',
    link_args: [signal_safe_link_args, '-Wl,-Bsymbolic'],
  )
endif

agent_option = get_option('agent').require(build_jvmti or names_native, error_message: 'it needs -Djvmti or -Dnative')
protobuf_dep = dependency('libprotobuf-c', required: agent_option)
zlib_dep = dependency('zlib', required: agent_option)
protoc = find_program('protoc-c', required: agent_option)
has_writers = protobuf_dep.found() and zlib_dep.found() and protoc.found()
build_agent = has_writers and build_jvmti
build_preload = has_writers and names_native
if not has_writers
  subdir_done()
endif

if embed
  protobuf_dep = declare_dependency(
    dependencies: protobuf_dep.partial_dependency(compile_args: true),
    link_args: protobuf_dep.get_variable('libdir') / 'libprotobuf-c.a',
  )
  zlib_dep = declare_dependency(
    dependencies: zlib_dep.partial_dependency(compile_args: true),
    link_args: zlib_dep.get_variable('libdir') / 'libz.a',
  )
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
system_deps = [threads_dep, dl_dep, cc.find_library('m'), cc.find_library('rt')]

# What both profilers are built on.
shared_parts = static_library(
  'profiler-parts',
  'drafts.c',
  'options.c',
  'base/amount.c',
  'base/loop.c',
  'base/message.c',
  'base/table.c',
  'writing/collapsed.c',
  'writing/courier.c',
  'writing/file_name.c',
  'writing/flamegraph.c',
  'writing/output.c',
  'writing/pipe.c',
  'writing/pprof.c',
  'writing/profile.c',
  'writing/selection.c',
  flamegraph_page,
  pprof_messages,
  include_directories: public_include,
  dependencies: [protobuf_dep, zlib_dep, system_deps],
  gnu_symbol_visibility: 'hidden',
)
profiler = {
  'link_with': shared_parts,
  'gnu_symbol_visibility': 'hidden',
  'link_args': [signal_safe_link_args, '-Wl,--exclude-libs=ALL'],
  'install': true,
  'install_rpath': embed ? '' : '$ORIGIN',
}

if build_preload
  preload_impl = shared_library(
    'methodid-preload-impl',
    'preload/native_frames.c',
    'preload/preload.c',
    'preload/sampling.c',
    'preload/writer.c',
    dependencies: [methodid_native_dep, system_deps],
    kwargs: profiler,
  )
  preload_lib = shared_library(
    'methodid-preload',
    'preload/shim/calls.c',
    'preload/shim/signals.c',
    link_depends: preload_impl,
    gnu_symbol_visibility: 'hidden',
    link_args: bind_now,
    install: true,
  )
  executable('demo-host', 'demo/native/host.c', dependencies: dl_dep)
  foreach function, effort : {'price_rule': 1, 'route_planner': 2, 'invoice_template': 3}
    shared_module(
      function,
      'demo/native/plugin.c',
      c_args: ['-g', '-DFUNCTION=' + function, '-DEFFORT=@0@'.format(effort)],
      link_args: '-Wl,--build-id',
    )
  endforeach
endif

if not build_agent
  subdir_done()
endif

agent_lib = shared_library(
  'methodid-agent',
  'advice.c',
  'agent.c',
  'files.c',
  'jvm_frames.c',
  'jvm_profile.c',
  'loaders.c',
  'session.c',
  'summary.c',
  'base/jvm.c',
  'base/jvm_flags.c',
  'sampling/alloc_sampler.c',
  'sampling/census.c',
  'sampling/cpu_sampler.c',
  'sampling/cpu_signal.c',
  'sampling/garbage.c',
  'sampling/java_threads.c',
  'sampling/live_objects.c',
  'sampling/recorder.c',
  'sampling/renames.c',
  'sampling/tasks.c',
  'sampling/thinning.c',
  'sampling/thread_labels.c',
  'sampling/thread_names.c',
  'sampling/threads.c',
  'sampling/timers.c',
  dependencies: [methodid_jvm_dep, system_deps],
  kwargs: profiler,
)
