# Benchmarks are slow to compile, so only `tools/dev bench` builds them. The linter still reads them all.
on_request = {'build_by_default': false, 'include_directories': [public_includes, private_includes]}

# Baselines are built for this very processor. Tidepool's arms are built as a game would ship them.
baseline_args = ['-O3', '-DNDEBUG'] + exact_float_args + cpp.get_supported_arguments('-march=native')
if get_option('entt_include') != ''
  baseline_args += ['-isystem', get_option('entt_include')]
endif

source_dir_args = ['-DTIDEPOOL_SOURCE_DIR="@0@"'.format(meson.project_source_root())]

arena_baselines = static_library('arena-baselines', 'arena/arrays_arm.cc', 'arena/entt_arm.cc',
  cpp_args: baseline_args,
  kwargs: on_request)
executable('bench-arena', 'arena/main.cc', 'arena/tidepool_arm.cc', allocation_counter,
  tidepool_generate.process('arena/reused.tide'),
  cpp_args: source_dir_args,
  link_with: arena_baselines,
  kwargs: on_request,
  dependencies: [arena_dep, tidepool_compiler_dep])

colony_generated = custom_target('colony-generated',
  input: 'colony/colony.tide',
  output: ['colony.tide.h', 'colony.tide.cc'],
  command: [schema_compiler, 'compile', '@INPUT@', '-o', '@OUTDIR@'])
executable('bench-colony', 'colony/main.cc', colony_generated, allocation_counter,
  cpp_args: source_dir_args,
  link_with: static_library('colony-by-hand', 'colony/entt_arm.cc', 'colony/lambdas_arm.cc', colony_generated[0],
    cpp_args: baseline_args,
    kwargs: on_request,
    dependencies: tidepool_dep.partial_dependency(compile_args: true, includes: true)),
  kwargs: on_request,
  dependencies: tidepool_compiler_dep)

executable('bench-tiles', 'tiles/main.cc', tidepool_generate.process('tiles/tiles.tide'),
  cpp_args: source_dir_args,
  link_with: static_library('hand-tiles', 'tiles/by_hand.cc', cpp_args: baseline_args, kwargs: on_request),
  kwargs: on_request,
  dependencies: tidepool_compiler_dep)

executable('bench-csv', 'csv/main.cc', tidepool_generate.process('saves/saves.tide'),
  kwargs: on_request,
  dependencies: tidepool_compiler_dep)

subdir('frames')
executable('bench-frames', frames_sources,
  link_with: frames_baselines,
  kwargs: on_request,
  dependencies: tidepool_dep)

executable('bench-saves', 'saves/main.cc', tidepool_generate.process('saves/saves.tide'),
  kwargs: on_request,
  dependencies: [tidepool_dep, sqlite_dep])

executable('bench-neighbours', 'neighbours/main.cc', tidepool_generate.process('neighbours/neighbours.tide'),
  link_with: static_library('hand-grid', 'neighbours/by_hand.cc', cpp_args: baseline_args, kwargs: on_request),
  kwargs: on_request,
  dependencies: tidepool_dep)
realm_sources = files('realm/realm.cc')

subdir('planner')
# Many plans take minutes to compile, so they are built for fewer vector units.
fewer_targets = ['-DHWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)']
executable('bench-planner', planner_bench_sources, realm_sources,
  cpp_args: source_dir_args + fewer_targets,
  override_options: generated_options,
  build_by_default: false,
  include_directories: [private_includes, include_directories('planner')],
  dependencies: tidepool_compiler_dep)

executable('bench-queries', 'queries/main.cc', 'realm/sqlite_copy.cc', realm_sources,
  tidepool_generate.process('queries/queries.tide',
    extra_args: ['--stats', meson.current_source_dir() / 'realm/realm.stats']),
  cpp_args: source_dir_args,
  link_with: static_library('queries-baseline', 'queries/by_hand.cc',
    cpp_args: baseline_args + cpp.get_supported_arguments('-mprefer-vector-width=512', '-falign-loops=64'),
    kwargs: on_request),
  kwargs: on_request,
  dependencies: [tidepool_compiler_dep, sqlite_dep])

duckdb = get_option('duckdb_prefix')
duckdb_dep = duckdb == '' ? [] : declare_dependency(
  compile_args: ['-isystem', duckdb / 'include'],
  link_args: [duckdb / 'lib/libduckdb.so', '-Wl,-rpath,' + duckdb / 'lib'])
executable('bench-reports', 'reports/main.cc', 'realm/sqlite_copy.cc',
  tidepool_generate.process('reports/reports.tide',
    extra_args: ['--stats', meson.current_source_dir() / 'reports/economy.stats']),
  cpp_args: source_dir_args + fewer_targets,
  link_with: static_library('duckdb-copy', 'reports/duckdb_copy.cc',
    kwargs: on_request, dependencies: [duckdb_dep, tidepool_compiler_dep.partial_dependency(compile_args: true)]),
  kwargs: on_request,
  dependencies: [tidepool_compiler_dep, sqlite_dep])

executable('bench-growth', 'growth/main.cc', 'growth/cases.cc',
  kwargs: on_request,
  dependencies: tidepool_compiler_dep)

executable('bench-history', 'history/main.cc', tidepool_generate.process('history/history.tide'), allocation_counter,
  kwargs: on_request,
  dependencies: arena_dep)

executable('bench-worlds', 'worlds/main.cc', tidepool_generate.process('worlds/worlds.tide'),
  kwargs: on_request,
  dependencies: tidepool_dep)

executable('bench-views', 'views/main.cc', tidepool_generate.process('views/views.tide'),
  kwargs: on_request,
  dependencies: tidepool_dep)

executable('bench-indexes', 'indexes/main.cc', tidepool_generate.process('indexes/indexes.tide'),
  kwargs: on_request,
  dependencies: [tidepool_dep, abseil_dep])

if httplib_dep.found()
  executable('bench-tools', 'tools/main.cc',
    cpp_args: source_dir_args,
    link_with: lsp_library,
    override_options: lightly_optimised,
    kwargs: on_request,
    dependencies: [arena_dep, royalty_dep, tidepool_inspector_dep, abseil_dep, json_dep, httplib_dep])
endif
