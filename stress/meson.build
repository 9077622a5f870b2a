subdir('torture')
subdir('bench')
if build_tests and not sanitized
  subdir('mutants')
endif
