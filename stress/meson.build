subdir('torture')
subdir('bench')
