subdir('torture')
# The benchmarks need liburcu, and the rest would only repeat the ordinary build's.
if embed
  subdir_done()
endif
subdir('bench')
if build_tests and not sanitized
  subdir('mutants')
  subdir('model')
endif
