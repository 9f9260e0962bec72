runtime_sources += files(
  'bitmap_index.cc',
  'btree.cc',
  'conversion.cc',
  'grid.cc',
  'id_map.cc',
  'id_order.cc',
  'index.cc',
  'key_packer.cc',
  'keys.cc',
  'loose_rows.cc',
  'memory.cc',
  'resident_rows.cc',
  'slot_arrays.cc',
  'table_conversion.cc',
  'text_heap.cc',
  'tree_index.cc',
)
kernel_sources += files('grid_kernels.cc')
