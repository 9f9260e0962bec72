# The page goes into the library as it is. MSVC limits the length of one literal, so each line is its own.
page_text = {}
foreach kind : ['html', 'css', 'js']
  lines = import('fs').read('page' / 'inspector.' + kind).split('\n')
  page_text += {kind: 'R"page(' + '\n)page" R"page('.join(lines) + ')page"'}
endforeach
configure_file(input: 'page_text.h.in', output: 'page_text.h', configuration: page_text)

inspector_library = library('tidepool-inspector',
  'browsing.cc', 'console.cc', 'entities.cc', 'id_walk.cc', 'inspector.cc', 'mailbox.cc', 'overview.cc', 'requests.cc',
  'statement.cc',
  cpp_args: own_float_args,
  include_directories: private_includes,
  dependencies: [tidepool_compiler_dep, abseil_dep, json_dep, httplib_dep],
  override_options: as_one_unit + lightly_optimised,
  link_args: export_args,
  soversion: interface_version,
  install_rpath: origin,
  install: true)
tidepool_inspector_dep = declare_dependency(link_with: inspector_library, dependencies: tidepool_compiler_dep)
meson.override_dependency('tidepool-inspector', tidepool_inspector_dep)
