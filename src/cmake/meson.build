# Relative, so that the installed tree can be moved.
includedir_from_libdir = run_command(
  find_program('python3'),
  '-c', 'import os, sys; print(os.path.relpath(*sys.argv[1:]), end="")',
  get_option('prefix') / get_option('includedir'),
  get_option('prefix') / get_option('libdir'),
  check: true,
).stdout()

is_static = embed or get_option('default_library') == 'static'
static_links = embed ? 'pthread dl' : 'ck urcu-common pthread dl'
cmake_values = {
  'VERSION': meson.project_version(),
  'INCLUDEDIR_FROM_LIBDIR': includedir_from_libdir,
  'KIND': is_static ? 'STATIC' : 'SHARED',
  'SUFFIX': is_static ? 'a' : 'so.0',
  'NATIVE_LINKS_WITH': is_static and names_native ? 'dw elf supc++' : '',
  'LINKS_WITH': is_static ? static_links : '',
}
foreach name : ['methodid-config.cmake', 'methodid-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    configuration: cmake_values,
    format: 'cmake@',
    install_dir: get_option('libdir') / 'cmake/methodid',
  )
endforeach
