stress_sources = files(
  'agent.c',
  'agent_callback.c',
  'agent_flush.c',
  'agent_pins.c',
  'audit.c',
  'ballast.c',
  'calls.c',
  'code.c',
  'counters.c',
  'crash.c',
  'host_collector.c',
  'ledger.c',
  'main.c',
  'metadata.c',
  'options.c',
  'oracle.c',
  'reader.c',
  'report.c',
  'report_json.c',
  'resolves.c',
  'rivals.c',
  'round.c',
  'runtime.c',
  'runtime_load.c',
  'runtime_redefine.c',
  'runtime_unload.c',
  'sampler.c',
  'scenarios.c',
  'script_places.c',
  'script_sampler.c',
  'script_symbols.c',
  'script_units.c',
  'table.c',
  'threads.c',
  'trouble_fork.c',
  'trouble_garbage.c',
  'trouble_pool.c',
  'trouble_threads.c',
  'violation.c',
)

# The library is found relative to the program, so the installed tree can be moved.
stress_rpath = '$ORIGIN'
foreach _ : get_option('bindir').split('/')
  stress_rpath = stress_rpath / '..'
endforeach

methodid_stress = executable(
  'methodid-stress',
  stress_sources,
  dependencies: [methodid_dep, threads_dep],
  link_args: '-Wl,-z,now',
  install: true,
  install_rpath: stress_rpath / get_option('libdir'),
)

if build_tests
  foreach mode, seconds : {'reclaim': '8', 'retain': '3'}
    test(
      'stress-' + mode,
      methodid_stress,
      args: ['--mode', mode, '--seconds', seconds],
      suite: sanitized and mode == 'retain' ? 'long' : 'stress',
      timeout: 600,
    )
  endforeach
  stress_in_tiny_slices = executable(
    'stress-tiny-slices',
    objects: methodid_stress.extract_all_objects(recursive: false),
    dependencies: tiny_slices_dep,
  )
  test('stress-tiny-slices', stress_in_tiny_slices, args: ['--seconds', '8'], suite: [get_option('b_sanitize') == 'thread' ? 'long' : 'stress', 'tiny-slices'], timeout: 600)
  test(
    'stress-command',
    find_program('test_command.py'),
    args: methodid_stress,
    suite: 'stress',
    timeout: 600,
  )
  if not sanitized
    test('stress-long', methodid_stress, args: ['--seconds', '300'], suite: 'long', timeout: 1800)
    test('stress-tiny-slices-long', stress_in_tiny_slices, args: ['--seconds', '120'], suite: 'long', timeout: 1800)
  endif
endif
