test('queries', executable('queries-test', 'allocation_test.cc', 'plans_test.cc', 'prepare_test.cc', 'sort_test.cc',
    allocation_counter,
    tidepool_generate.process('guild.tide', extra_args: ['--stats', meson.current_source_dir() / 'guild.stats']),
    dependencies: [test_dep, tidepool_compiler_dep], override_options: test_options),
  timeout: 300)
