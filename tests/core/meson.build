names = ['agent', 'arguments', 'cancel', 'collector', 'frames', 'gate', 'hold', 'method', 'pace', 'read', 'reclaim', 'register', 'reserve', 'sight', 'sighted_class', 'sighted_id', 'cookie', 'unload']
# It has one thread, and takes half a minute under TSan.
names += get_option('b_sanitize') == 'thread' ? [] : ['index']
foreach name : names
  program = executable(
    'test_' + name,
    'test_@0@.c'.format(name),
    dependencies: [support_dep, ck_dep, urcu_headers_dep],
    include_directories: core_include,
    override_options: ['optimization=0'], # optimizing would take far longer than running
  )
  test(name, program, suite: name == 'pace' and get_option('b_sanitize') == 'thread' ? 'long' : 'core', kwargs: cmocka_test)
endforeach

program = executable('test_sampler', 'test_sampler.c', c_args: sanitized ? '-DSANITIZED' : [], dependencies: support_dep, link_args: '-Wl,-z,now')
test('sampler', program, suite: 'core', kwargs: cmocka_test)

plugin = shared_module('plugin', 'plugin.c', include_directories: public_include)
program = executable('test_sharing', 'test_sharing.c', c_args: '-DPLUGIN="@0@"'.format(plugin.full_path()), dependencies: [other_copy_dep, urcu_headers_dep], include_directories: core_include)
test('sharing', program, depends: [other_copy, plugin], suite: 'core', kwargs: cmocka_test)

program = executable('test_samples', 'test_samples.c', dependencies: [other_copy_dep, urcu_headers_dep], include_directories: core_include, override_options: ['optimization=0'])
test('samples', program, depends: other_copy, suite: 'core', kwargs: cmocka_test)

# Only a static copy of the library has its allocator calls wrapped.
wrap_args = []
foreach function : ['malloc', 'calloc', 'realloc', 'aligned_alloc', 'strdup', 'free', cc.get_define('__GLIBC__', prefix: '#include <limits.h>') == '' ? 'mmap' : 'mmap64', 'mprotect', 'munmap', 'pthread_create']
  wrap_args += '-Wl,--wrap=' + function
endforeach
program = executable(
  'test_allocation',
  ['test_allocation.c', '../support/allocator.c', support_sources],
  objects: methodid_lib.extract_all_objects(recursive: false),
  include_directories: [public_include, support_include],
  dependencies: [cmocka_dep, core_deps],
  link_args: wrap_args,
)
test('allocation', program, suite: 'core', kwargs: cmocka_test)

program = executable(
  'test_slices',
  ['test_slices.c', support_sources],
  objects: methodid_lib.extract_all_objects(recursive: false),
  include_directories: [core_include, support_include],
  dependencies: [cmocka_dep, core_deps],
  link_args: '-Wl,--wrap=pthread_mutex_unlock,--wrap=free,--wrap=nanosleep',
)
test('slices', program, suite: 'core', kwargs: cmocka_test)

# A sanitizer's own memory and threads would spoil these.
if not sanitized
  foreach name, suite : {'address_space': 'memory', 'flat_memory': 'memory', 'last_thread': 'core', 'waves': 'memory', 'full_size': 'long'}
    program = executable('test_' + name, 'test_@0@.c'.format(name), dependencies: support_dep)
    test(name, program, suite: suite, kwargs: cmocka_test)
  endforeach
endif

minimal_source = files('../../agent-example/small/minimal.c')
test(
  'minimal',
  find_program('check_minimal.sh'),
  args: [executable('minimal', minimal_source, dependencies: methodid_dep), minimal_source, files('../../docs/own-table.md')],
  suite: 'examples',
)
