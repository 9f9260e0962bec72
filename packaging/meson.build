# Installs the headers, and the files by which pkg-config and CMake find them and the libraries.
install_subdir('../include/tidepool', install_dir: get_option('includedir'))

is_static = get_option('default_library') == 'static'
# A C program is linked by a driver that knows nothing of these.
standard_library = cpp.get_define('_LIBCPP_VERSION', prefix: '#include <version>') != '' ? '-lc++' : '-lstdc++'
cpp_runtime = is_static and cpp.get_argument_syntax() == 'gcc' ? [standard_library, '-lm'] : []

pkgconfig = import('pkgconfig')
pkgconfig.generate(runtime_library,
  description: 'Embedded database engine for games: the runtime',
  libraries: cpp_runtime,
  requires: highway_dep,
  variables: ['bindir=${prefix}' / get_option('bindir')],
  extra_cflags: exact_float_args)
pkgconfig.generate(compiler_library,
  description: 'Embedded database engine for games: parser, planner, interpreter and the C API',
  requires: runtime_library)

cmake_folder = get_option('libdir') / 'cmake' / 'tidepool'
to_prefix = []
foreach level : cmake_folder.split('/')
  to_prefix += '..'
endforeach
fs = import('fs')
library_files = []
foreach built : [runtime_library, compiler_library]
  library_files += get_option('libdir') / fs.name(built.full_path())
endforeach

cmake_values = {
  'VERSION': meson.project_version(),
  # A library folder outside the prefix ties the package to where it was installed.
  'PREFIX': fs.is_absolute(cmake_folder) ? get_option('prefix') : '/'.join(to_prefix),
  'INCLUDE_DIR': get_option('includedir'),
  'CLI': get_option('cli') ? get_option('bindir') / fs.name(tidepool_cli.full_path()) : '',
  'KIND': is_static ? 'STATIC' : 'SHARED',
  'RUNTIME': library_files[0],
  'COMPILER': library_files[1],
  'MODULES': ' '.join(['libhwy'] + (is_static ? ['sqlite3', 'libxxhash', 'libutf8proc'] + abseil_modules : [])),
  'CPP_RUNTIME': ' '.join(cpp_runtime),
}
foreach name : ['tidepool-config.cmake', 'tidepool-config-version.cmake']
  configure_file(input: name + '.in', output: name, configuration: cmake_values, install_dir: cmake_folder)
endforeach
install_data('tidepool-generate.cmake', 'tidepool-depfile.cmake', install_dir: cmake_folder)
