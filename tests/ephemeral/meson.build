test('store', executable('store-test',
  'model_test.cc',
  'order_test.cc',
  'store_test.cc',
  'values_test.cc',
  dependencies: [test_dep, tidepool_dep],
  override_options: test_options), timeout: 300)

test('footprint', executable('footprint-test', 'footprint_test.cc',
  dependencies: [test_dep, tidepool_dep],
  override_options: test_options), timeout: 300)
