# It has every kind of routine, so it also tests --parts.
cookbook_parts = custom_target('cookbook-parts',
  input: '../../examples/cookbook/cookbook.tide',
  output: ['cookbook.tide.h', 'cookbook.tide.cc', 'cookbook.tide.1.cc'],
  command: [tidepool_cli, 'compile', '@INPUT@', '-o', '@OUTDIR@', '--parts', '2'])

test('cookbook', executable('cookbook-test', 'recipes_test.cc', 'keys_test.cc', 'sweep_test.cc', 'calls_test.cc', 'grid_test.cc', allocation_counter,
  cookbook_parts, tidepool_generate.process('grids.tide'),
  dependencies: [test_dep, tidepool_compiler_dep, sqlite_dep], override_options: test_options), timeout: 300)
