arena_generated = custom_target('arena-generated',
  input: 'arena.tide',
  output: ['arena.tide.h', 'arena.tide.cc'],
  command: [schema_compiler, 'compile', '@INPUT@', '-o', '@OUTDIR@'])

# The example, the tests and the benchmark share one build of the generated code.
arena_dep = declare_dependency(
  link_with: static_library('arena-generated', arena_generated, dependencies: tidepool_dep),
  sources: arena_generated[0],
  include_directories: include_directories('.'),
  dependencies: tidepool_dep)

arena_example = executable('arena', 'main.cc', dependencies: arena_dep)
