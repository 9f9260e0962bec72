test('store', executable('store-test',
  'grid_test.cc',
  'model_test.cc',
  'order_test.cc',
  'store_test.cc',
  'values_test.cc',
  dependencies: [test_dep, tidepool_dep],
  override_options: test_options), suite: 'sanitize', timeout: 300)

if tests_own_machine
  test('footprint', executable('footprint-test', 'footprint_test.cc',
    dependencies: [test_dep, tidepool_dep],
    override_options: test_options),
    # Meson would otherwise have malloc fill every block, which makes all its pages resident.
    env: {'MALLOC_PERTURB_': '0'},
    timeout: 300)
endif

test('cpp-api', executable('cpp-api-test',
  'declared_test.cc',
  'emit_test.cc',
  'entities_test.cc',
  'memory_test.cc',
  'rows_test.cc',
  'scheduler_test.cc',
  'shortcuts_test.cc',
  'systems_test.cc',
  'whole_entities_test.cc',
  allocation_counter,
  tidepool_generate.process('declared.tide', 'game.tide', 'shortcuts.tide'),
  dependencies: [test_dep, tidepool_compiler_dep],
  override_options: test_options), timeout: 300)

test('bulk', executable('bulk-test', 'bulk_test.cc', tidepool_generate.process('bulk.tide'),
  dependencies: [test_dep, tidepool_dep],
  override_options: test_options), suite: 'sanitize', timeout: 300)

test('threads', executable('threads-test', 'threads_test.cc', tidepool_generate.process('threads.tide'),
  dependencies: [test_dep, tidepool_dep],
  override_options: test_options), suite: 'threads', timeout: 300)

text_schema = custom_target('text-schema',
  input: 'text.tide',
  output: ['text.tide.h', 'text.tide.cc'],
  command: [schema_compiler, 'compile', '@INPUT@', '-o', '@OUTDIR@'])
text_library = static_library('text-schema', text_schema, dependencies: tidepool_dep, override_options: test_options)

test('text', executable('text-test', 'text_test.cc', allocation_counter, text_schema[0],
  link_with: text_library,
  dependencies: [test_dep, tidepool_compiler_dep],
  override_options: test_options), timeout: 300)

test('text-model', executable('text-model-test', 'text_model_test.cc', text_schema[0],
  link_with: text_library,
  dependencies: [test_dep, tidepool_dep],
  override_options: test_options), suite: 'sanitize', timeout: 300)
