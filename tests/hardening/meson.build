if tests_own_machine
  test('hardening', executable('hardening-test', 'hardening_test.cc',
    dependencies: [test_dep, tidepool_compiler_dep, arena_dep], override_options: test_options),
    # Meson would otherwise have malloc fill every block.
    env: {'MALLOC_PERTURB_': '0'},
    timeout: 1800)
endif

# The generated code has no exceptions, as the libraries have none, and the tests that call it do.
host_files = custom_target('host-schema', input: 'host.tide', output: ['host.tide.h', 'host.tide.cc'],
  command: [schema_compiler, 'compile', '@INPUT@', '-o', '@OUTDIR@'])
host_schema = static_library('host-schema', host_files,
  cpp_args: library_args, dependencies: tidepool_dep, override_options: generated_options)
test('hosts', executable('hosts-test', 'exceptions_test.cc', 'float_mode_test.cc', 'moved_from_test.cc',
  'statements_test.cc', host_files[0],
  link_with: host_schema,
  dependencies: [test_dep, tidepool_compiler_dep], override_options: test_options), timeout: 1800)
