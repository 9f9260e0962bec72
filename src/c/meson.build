c_api_sources = files(
  'catalog.cc',
  'chunks.cc',
  'database.cc',
  'entities.cc',
  'events.cc',
  'listeners.cc',
  'results.cc',
  'rows.cc',
  'session.cc',
  'shape.cc',
  'snapshots.cc',
  'statement.cc',
  'systems.cc',
  'values.cc',
  'worlds.cc',
)
compiler_sources += c_api_sources
# Where this folder's objects will be among the compiler's, for library/meson.build.
c_api_part = parts['compiler'].length()
