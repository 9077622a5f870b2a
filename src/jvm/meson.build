jvmti_option = get_option('jvmti')
build_jvmti = add_languages('java', required: jvmti_option, native: false)
if build_jvmti
  # Headers only: the JVM that loads an agent supplies the code. JDK 11's declare heap sampling.
  jni_dep = dependency('jni', version: '>=11', required: jvmti_option, include_type: 'system')
  build_jvmti = jni_dep.found()
endif
if not build_jvmti
  subdir_done()
endif

# Compiled apart from the library, whose .pc file would otherwise have this JDK's directories.
binding_objects = {
  'dependencies': [jni_dep, threads_dep, urcu_headers_dep],
  'include_directories': core_include,
  'gnu_symbol_visibility': 'hidden',
  'pic': true,
  'build_by_default': false,
}

subdir('jvmti')
subdir('hotspot')
subdir('profiler')
