# Baselines are built for this very processor. Tidepool's arms are built as a game would ship them.
baseline_args = ['-O3', '-DNDEBUG'] + exact_float_args + cpp.get_supported_arguments('-march=native')
if get_option('entt_include') != ''
  baseline_args += ['-isystem', get_option('entt_include')]
endif

arena_baselines = static_library('arena-baselines', 'arena/arrays_arm.cc', 'arena/entt_arm.cc',
  cpp_args: baseline_args,
  include_directories: [public_includes, private_includes])
executable('bench-arena', 'arena/main.cc', 'arena/tidepool_arm.cc', allocation_counter,
  link_with: arena_baselines,
  include_directories: private_includes,
  dependencies: arena_dep)

subdir('frames')
executable('bench-frames', frames_sources,
  link_with: frames_baselines,
  include_directories: private_includes,
  dependencies: tidepool_dep)

executable('bench-saves', 'saves/main.cc', tidepool_generate.process('saves/saves.tide'),
  include_directories: private_includes,
  dependencies: [tidepool_dep, sqlite_dep])

executable('bench-neighbours', 'neighbours/main.cc', tidepool_generate.process('neighbours/neighbours.tide'),
  link_with: static_library('hand-grid', 'neighbours/by_hand.cc', cpp_args: baseline_args, include_directories: private_includes),
  include_directories: private_includes,
  dependencies: tidepool_dep)
