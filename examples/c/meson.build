if add_languages('c', native: false, required: false)
  # tests/packaging runs it, built against the installed library.
  executable('fountain', 'fountain.c', dependencies: tidepool_compiler_dep, override_options: ['c_std=c99'])
  test('c-hive', executable('hive', 'hive.c', dependencies: tidepool_compiler_dep,
    override_options: ['c_std=c99', 'warning_level=3']))
endif
