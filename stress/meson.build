subdir('torture')
# The rest would only repeat the ordinary build's.
if embed
  subdir_done()
endif
subdir('bench')
if build_agent
  subdir('census')
endif
if build_tests and not sanitized
  subdir('mutants')
  subdir('model')
  test('litmus-sites', find_program('python3'), args: ['-B', files('litmus/check.py'), '--sites-only'], suite: 'model')
endif
