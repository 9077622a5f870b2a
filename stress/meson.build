subdir('torture')
subdir('bench')
if build_tests and not sanitized
  subdir('mutants')
  subdir('model')
endif
