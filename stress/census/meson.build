census_agent = shared_module(
  'census',
  ['agent.c', 'record.c', 'sampling.c'],
  dependencies: [methodid_hotspot_dep, dependency('dl')],
)
