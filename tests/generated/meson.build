test('generated', executable('generated-test', 'api_test.cc', allocation_counter,
  tidepool_generate.process('api.tide'),
  dependencies: [test_dep, tidepool_dep], override_options: test_options))

if not tests_own_machine
  subdir_done()
endif

# These compile code as they run, with each compiler in turn. One that is not installed shows as skipped.
highway_headers = highway_dep.get_variable(pkgconfig: 'includedir')
header_flags = ['-I' + meson.project_source_root() / 'include', '-idirafter', highway_headers]
# The code that it compiles is loaded as a library, and finds the runtime in this program.
random_systems_test = executable('random-systems-test', 'random_systems.cc', 'random_systems_test.cc',
  cpp_args: '-DTIDEPOOL_HIGHWAY_HEADERS="@0@"'.format(highway_headers),
  export_dynamic: true,
  dependencies: [test_dep, tidepool_compiler_dep, cpp.find_library('dl', required: false)],
  override_options: test_options)
foreach name, compiler : {'gcc': 'g++', 'clang': 'clang++'}
  test('random-systems-' + name, random_systems_test, env: {'TIDEPOOL_CXX': compiler}, timeout: 3600)
  test('float-flags-' + name, find_program('float_flags'), args: [compiler, ' '.join(own_float_args)] + header_flags,
    timeout: 120)
endforeach
