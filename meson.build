project(
  'methodid',
  'c',
  version: '0.7.0',
  license: 'MIT',
  meson_version: '>=1.0.1',
  default_options: [
    'c_std=c11',
    'warning_level=2',
    'buildtype=debugoptimized',
    'default_library=both',
  ],
)

if host_machine.system() != 'linux' or host_machine.cpu_family() not in ['x86_64', 'aarch64']
  error('methodid supports Linux on x86-64 and aarch64')
endif

cc = meson.get_compiler('c')
pkgconfig = import('pkgconfig')

add_project_arguments(
  '-D_GNU_SOURCE',
  '-Wshadow',
  '-Wstrict-prototypes',
  '-Wmissing-prototypes',
  '-Wformat=2',
  '-Wvla',
  # A PLT or a jump table would be one more page to fetch in each sample.
  '-fno-plt',
  '-fno-jump-tables',
  language: 'c',
)

# Lazy binding would run the dynamic linker inside a signal handler, and unmapping the code would
# crash a late one.
bind_now = '-Wl,-z,now'
signal_safe_link_args = [bind_now, '-Wl,-z,nodelete']

public_include = include_directories('include')
threads_dep = dependency('threads')
embed = get_option('embed')
library_type = embed ? 'static_library' : 'library'
sanitized = get_option('b_sanitize') != 'none'

tools_option = get_option('tools').disable_auto_if(meson.is_subproject())
tests_option = get_option('tests').disable_auto_if(meson.is_subproject())
cmocka_dep = dependency('cmocka', required: tests_option)
build_tests = cmocka_dep.found()

subdir('src')
subdir('src/jvm')
subdir('src/native')
subdir('src/cmake')
subdir('agent-example')
if tools_option.allowed()
  subdir('stress')
endif
if build_tests
  subdir('tests')
  add_test_setup('default', exclude_suites: ['long'], is_default: not meson.is_subproject())
  add_test_setup('all')
endif
