project('consumer', 'c')

executable('runtime', '../runtime.c', dependencies: dependency('methodid'))
