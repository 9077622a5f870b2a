census_agent = shared_module(
  'census',
  ['agent.c', 'record.c', 'sampling.c', host_machine.cpu_family() / 'stepping.c'],
  dependencies: [methodid_hotspot_dep, dependency('dl')],
)
