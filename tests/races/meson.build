foreach name : ['host_wake']
  program = executable('test_' + name, 'test_@0@.c'.format(name), dependencies: support_dep)
  test(name, program, suite: 'races', kwargs: cmocka_test)
endforeach
