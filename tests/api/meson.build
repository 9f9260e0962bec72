test('api', executable('api-test', 'formats_test.cc', 'layering_test.cc', 'surface_test.cc',
  dependencies: [test_dep, tidepool_compiler_dep], override_options: test_options + as_one_unit), timeout: 300)

camp_generated = custom_target('camp-generated',
  input: 'camp.tide',
  output: ['camp.tide.h', 'camp.tide.cc'],
  command: [schema_compiler, 'compile', '@INPUT@', '-o', '@OUTDIR@'])
# Generated code may have vector kernels, which cannot share a unit with the tests.
camp_library = static_library('camp-generated', camp_generated, dependencies: tidepool_dep,
  override_options: test_options)
test('c-api', executable('c-api-test', 'c_test.cc', 'c_calls_test.cc', 'c_entities_test.cc', 'c_lifetimes_test.cc',
  'c_systems_test.cc', allocation_counter, camp_generated[0], link_with: camp_library,
  dependencies: [test_dep, tidepool_compiler_dep], override_options: test_options + as_one_unit), timeout: 300)

if host_machine.system() == 'linux' and not meson.is_cross_build()
  test('c-exports', find_program('check-exports'), args: [c_library, files('../../include/tidepool/c.h')],
    suite: 'unported')
endif
