idle_parts = {'TABLES': '', 'INSERTS': '', 'SYSTEMS': ''}
foreach table : range(50)
  idle_systems = ''
  foreach column : ['a', 'b', 'c', 'd']
    idle_systems += 'system tick_@0@_@1@(phase: update) { from T@0@ t | set { t.@1@ += t.rate } }\n'.format(table, column)
  endforeach
  idle_parts = {
    'TABLES': idle_parts['TABLES'] + 'ephemeral table T@0@ { id: int @1@; rate: float; a: float; b: float; c: float; d: float }\n'.format(table, '@id'),
    'INSERTS': idle_parts['INSERTS'] + '    | insert T@0@ { rate = i, a = 0, b = 0, c = 0, d = 0 }\n'.format(table),
    'SYSTEMS': idle_parts['SYSTEMS'] + idle_systems,
  }
endforeach
idle_schema = configure_file(input: 'idle.tide.in', output: 'idle.tide', configuration: idle_parts)

frames_baselines = static_library('frames-baselines', 'arrays_arms.cc', 'entt_arms.cc',
  cpp_args: baseline_args,
  kwargs: on_request)
frames_sources = [files('main.cc', 'tidepool_arms.cc'), tidepool_generate.process('actors.tide', 'scene.tide', idle_schema)]
