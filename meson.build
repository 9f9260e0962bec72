project('tidepool', 'cpp',
  version: '0.1.0',
  meson_version: '>=1.0.0',
  default_options: ['cpp_std=c++20', 'buildtype=release', 'b_ndebug=if-release', 'warning_level=2',
                    'default_library=static'])

cpp = meson.get_compiler('cpp')

is_windows = host_machine.system() == 'windows'
is_web = host_machine.system() == 'emscripten'
takes_msvc_flags = cpp.get_argument_syntax() == 'msvc'

# These also reach every target that compiles generated code. Fused multiply-adds would make vector and scalar results
# differ.
exact_float_args = cpp.get_supported_arguments(takes_msvc_flags ? ['/fp:precise'] : ['-ffp-contract=off'])
if cpp.get_id() == 'clang-cl'
  exact_float_args += '/clang:-ffp-contract=off'
elif cpp.get_id() == 'gcc' and is_windows
  # GCC keeps the stack aligned to 16 bytes there, but spills wider vectors as if it were aligned for them.
  exact_float_args += '-Wa,-muse-unaligned-vector-move'
endif
# A game may build everything with -ffast-math. A target's own flags come last, so this undoes it for Tidepool alone.
own_float_args = exact_float_args + cpp.get_supported_arguments('-fno-fast-math')
library_args = own_float_args + cpp.get_supported_arguments(takes_msvc_flags ? ['/GR-'] : ['-fno-exceptions', '-fno-rtti'])
# Without this, position-independent code inlines no function that it exports.
inlining_args = is_web ? [] : cpp.get_supported_arguments('-fno-semantic-interposition')
version_args = ['-DTIDEPOOL_VERSION="@0@"'.format(meson.project_version())]
add_project_arguments(cpp.get_supported_arguments('-Wno-missing-field-initializers', '-Wshadow=local'),
                      language: 'cpp')

# A unity unit has more sections than an ordinary Windows object may, and the compiler's limits on nesting take a stack
# of the size that other systems give.
export_args = []
if is_windows
  add_project_arguments(takes_msvc_flags ? ['/bigobj', '/permissive-', '-D_CRT_SECURE_NO_WARNINGS'] : '-Wa,-mbig-obj', language: 'cpp')
  add_project_link_arguments(takes_msvc_flags ? '/STACK:8388608' : '-Wl,--stack,8388608', language: 'cpp')
  export_args = cpp.get_supported_link_arguments('-Wl,--export-all-symbols')
  if takes_msvc_flags and get_option('default_library') != 'static'
    error('with MSVC the C++ libraries are static; tidepool-c is the DLL, and exports the C API')
  endif
endif
if get_option('portable_forms')
  add_project_arguments('-DTIDEPOOL_PORTABLE_FORMS', '-pedantic-errors', language: 'cpp')
endif

if cpp.get_id() == 'gcc' and cpp.version().version_compare('<13')
  # GCC 12 reports an impossible overlap inside std::string whenever a literal is added to a temporary.
  add_project_arguments('-Wno-restrict', language: 'cpp')
endif

builds_tests = get_option('tests') and get_option('cli') and not meson.is_subproject()
subdir('third_party')

public_includes = include_directories('include')
private_includes = include_directories('.')

# Each folder adds its files to one of the two libraries. Files spend most of their time on the same headers, so
# those of a folder are compiled together, which is five times quicker. Their private names must therefore differ.
# Highway includes a file once for each target, so those with kernels are compiled alone.
runtime_dependencies = [sqlite_dep, abseil_dep, highway_dep, xxhash_dep, utf8proc_dep, iconv_dep, threads_dep]
kernel_sources = []
compiler_kernel_sources = []
parts = {'runtime': [], 'compiler': []}
folders = [
  'src/base', 'src/base/platform',
  'storage/table', 'storage/ephemeral',
  'storage/persistent', 'storage/persistent/file', 'storage/persistent/integrity', 'storage/persistent/migration',
  'src/runtime/database', 'src/runtime/report', 'src/runtime/scheduler', 'src/runtime/snapshot', 'src/runtime/threads',
  'src/runtime/views', 'src/import', 'src/import/json',
  'sql', 'sql/parse',
  'sql/bind', 'sql/bind/expression', 'sql/bind/query', 'sql/bind/schema', 'sql/bind/sql', 'sql/bind/system',
  'planner', 'planner/cost', 'planner/explain', 'planner/logical', 'planner/physical', 'planner/views',
  'src/compiler/ir', 'src/compiler/lower', 'src/compiler/passes', 'src/compiler/emit', 'src/compiler/interpret',
  'src/compiler/driver', 'src/c',
]
# No folder comes near this size, so each is always one unit.
as_one_unit = ['unity=on', 'unity_size=1000']
lightly_optimised = get_option('optimization') == '3' ? ['optimization=1'] : []
foreach folder : folders
  runtime_sources = []
  compiler_sources = []
  subdir(folder)
  foreach library, sources : {'runtime': runtime_sources, 'compiler': compiler_sources}
    if sources.length() > 0
      part = static_library(library + '-' + folder.underscorify(), sources,
        cpp_args: library_args + (library == 'runtime' ? inlining_args : []) + (folder == 'src/c' ? version_args : []),
        include_directories: [public_includes, private_includes],
        dependencies: runtime_dependencies + (library == 'compiler' ? [json_dep] : []),
        override_options: as_one_unit,
        pic: true)
      parts += {library: parts[library] + [part.extract_all_objects(recursive: false)]}
    endif
  endforeach
endforeach

# Until 1.0, each minor version has a binary interface of its own.
versions = meson.project_version().split('.')
interface_version = versions[0] == '0' ? '0.' + versions[1] : versions[0]
origin = host_machine.system() == 'darwin' ? '@loader_path' : '$ORIGIN'

runtime_library = library('tidepool', kernel_sources,
  objects: parts['runtime'],
  cpp_args: library_args,
  include_directories: [public_includes, private_includes],
  dependencies: runtime_dependencies,
  link_args: export_args,
  soversion: interface_version,
  install: true)
tidepool_dep = declare_dependency(
  link_with: runtime_library,
  include_directories: public_includes,
  compile_args: exact_float_args,
  dependencies: [highway_dep, threads_dep])

compiler_library = library('tidepool-compiler', compiler_kernel_sources,
  objects: parts['compiler'],
  cpp_args: library_args,
  include_directories: private_includes,
  dependencies: [tidepool_dep, abseil_dep],
  link_args: export_args,
  soversion: interface_version,
  install_rpath: origin,
  install: true)
tidepool_compiler_dep = declare_dependency(link_with: compiler_library, dependencies: tidepool_dep)

tidepool_inspector_dep = []
if httplib_dep.found()
  subdir('src/inspector')
endif

if get_option('cli')
  subdir('tools')
  # The system's headers and their macros stay out of the command line's unity unit.
  console_library = static_library('console', console_sources, include_directories: private_includes)
  # Its time goes on the compiler's work, and its own code is mostly templates that are slow to optimise.
  lsp_library = static_library('lsp', lsp_sources,
    include_directories: private_includes,
    dependencies: [tidepool_compiler_dep, abseil_dep, json_dep],
    override_options: as_one_unit + lightly_optimised)
  tidepool_cli = executable('tidepool', cli_sources,
    link_with: [console_library, lsp_library],
    cpp_args: own_float_args + version_args,
    include_directories: private_includes,
    dependencies: [tidepool_compiler_dep, tidepool_inspector_dep, abseil_dep, cli11_dep, json_dep, libedit_dep],
    override_options: as_one_unit,
    install_rpath: get_option('default_library') == 'static' ? '' : origin / '..' / get_option('libdir'),
    install: true)
endif

if get_option('generator') != ''
  schema_compiler = find_program(get_option('generator'), native: true)
elif get_option('cli')
  schema_compiler = tidepool_cli
  meson.override_find_program('tidepool', tidepool_cli)
else
  error('with -Dcli=false nothing compiles schemas; set -Dgenerator to a tidepool program for this machine')
endif

# tidepool_generate.process('game.tide') gives game.tide.h and game.tide.cc, to list among a target's sources.
tidepool_generate = generator(schema_compiler,
  output: ['@PLAINNAME@.h', '@PLAINNAME@.cc'],
  depfile: '@PLAINNAME@.d',
  arguments: ['compile', '@INPUT@', '-o', '@BUILD_DIR@', '--depfile', '@DEPFILE@', '@EXTRA_ARGS@'])

meson.override_dependency('tidepool', tidepool_dep)
meson.override_dependency('tidepool-compiler', tidepool_compiler_dep)

subdir('src/c/library')
subdir('packaging')

if builds_tests
  subdir('examples/arena')
  subdir('examples/c')
  subdir('examples/colony')
  subdir('examples/lua')
  subdir('examples/race')
  subdir('examples/rollback')
  subdir('examples/shop')
  subdir('examples/survivors')
  subdir('examples/tutorial')
  subdir('tests')
  subdir('bench')
endif
