fs = import('fs')
if build_jvmti and fs.exists('jvm/meson.build')
  subdir('jvm')
endif
