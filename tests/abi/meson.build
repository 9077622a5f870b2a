# abidw reads the types from the debug information.
if not get_option('debug') or get_option('default_library') != 'both'
  subdir_done()
endif

interfaces = {'methodid': [methodid_lib, ['methodid.h', 'diagnostics.h']]}
if build_jvmti
  interfaces += {'methodid-jvmti': [methodid_jvmti_lib, ['jvmti.h']]}
endif

python = find_program('python3')
foreach name, interface : interfaces
  arguments = [interface[0].get_shared_lib(), interface[0].get_static_lib(), meson.current_source_dir() / name + '.abi']
  foreach header : interface[1]
    arguments += files('../../include/methodid' / header)
  endforeach
  test(name, python, args: [files('check_abi.py'), arguments], suite: 'abi')
  run_target('update-abi-' + name, command: [python, files('check_abi.py'), '--update', arguments])
endforeach
