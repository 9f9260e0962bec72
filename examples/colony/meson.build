royalty_generated = custom_target('royalty-generated',
  input: 'royalty.tide',
  output: ['royalty.tide.h', 'royalty.tide.cc'],
  depfile: 'royalty.tide.d',
  command: [schema_compiler, 'compile', '@INPUT@', '-o', '@OUTDIR@', '--depfile', '@DEPFILE@'])

# The example and the tests share one build of the generated code.
royalty_dep = declare_dependency(
  link_with: static_library('royalty-generated', royalty_generated, 'paths.cc', dependencies: tidepool_dep),
  sources: royalty_generated[0],
  include_directories: include_directories('.'),
  dependencies: tidepool_dep)

colony_example = executable('colony', 'main.cc', dependencies: royalty_dep)
