program = executable(
  'test_property',
  ['agent_calls.c', 'compare.c', 'model.c', 'runtime_calls.c', 'test_property.c'],
  dependencies: support_dep,
)
test('property', program, suite: 'property', kwargs: cmocka_test)
test('property-long', program, args: ['1000', '30000'], suite: 'long', kwargs: cmocka_test)
