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
  requires: 'libhwy',
  variables: ['bindir=${prefix}' / get_option('bindir')],
  extra_cflags: exact_float_args)
pkgconfig.generate(compiler_library,
  description: 'Embedded database engine for games: parser, planner, interpreter and the C API',
  requires: runtime_library)
if httplib_dep.found()
  pkgconfig.generate(inspector_library,
    description: 'Embedded database engine for games: the live inspector',
    requires: compiler_library)
endif

cmake_folder = get_option('libdir') / 'cmake' / 'tidepool'
to_prefix = []
foreach level : cmake_folder.split('/')
  to_prefix += '..'
endforeach
fs = import('fs')
library_files = []
foreach built : [runtime_library, compiler_library] + (httplib_dep.found() ? [inspector_library] : [])
  library_files += get_option(is_windows and not is_static ? 'bindir' : 'libdir') / fs.name(built.full_path())
endforeach

dependency_calls = []
foreach name : is_static ? ['highway', 'sqlite', 'xxhash', 'utf8proc', 'abseil'] : ['highway']
  dependency_calls += '_tidepool_find(@0@ "@1@" "@2@")'.format(wanted[name][1], ';'.join(wanted[name][2]), ';'.join(wanted[name][0]))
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
  'INSPECTOR': library_files.get(2, ''),
  'DEPENDENCIES': '\n'.join(dependency_calls),
  'RUNTIME_IMPORTS': get_option('libdir') / 'libtidepool.dll.a',
  'COMPILER_IMPORTS': get_option('libdir') / 'libtidepool-compiler.dll.a',
  'INSPECTOR_IMPORTS': get_option('libdir') / 'libtidepool-inspector.dll.a',
  'CPP_RUNTIME': ' '.join(cpp_runtime),
}
foreach name : ['tidepool-config.cmake', 'tidepool-config-version.cmake']
  configure_file(input: name + '.in', output: name, configuration: cmake_values, install_dir: cmake_folder)
endforeach
install_data('tidepool-generate.cmake', 'tidepool-depfile.cmake', install_dir: cmake_folder)
