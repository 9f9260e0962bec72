# tidepool-c: the whole engine as one shared library that exports only the C API, for languages that load libraries
# at run time. It links the objects that the other two libraries are made of.
if is_web
  subdir_done()
endif

c_library_sources = []
c_library_objects = parts['runtime']
foreach position : range(parts['compiler'].length())
  if position == c_api_part and is_windows
    # There a function is exported where it is compiled, which the other libraries must not do.
    c_library_sources += c_api_sources
  else
    c_library_objects += parts['compiler'][position]
  endif
endforeach
if get_option('b_staticpic') or get_option('default_library') != 'static'
  c_library_objects += [runtime_library.extract_all_objects(recursive: false),
                        compiler_library.extract_all_objects(recursive: false)]
else
  # Their objects are not position-independent.
  c_library_sources += kernel_sources + compiler_kernel_sources
endif

c_library_link_args = []
if host_machine.system() == 'darwin'
  c_library_link_args = ['-Wl,-exported_symbol,_tidepool_*']
elif not is_windows
  c_library_link_args = ['-Wl,--version-script=' + meson.current_source_dir() / 'exports.map']
endif

c_library = shared_library('tidepool-c', c_library_sources,
  objects: c_library_objects,
  cpp_args: library_args + version_args + ['-DTIDEPOOL_BUILDING_C_LIBRARY'],
  include_directories: [public_includes, private_includes],
  dependencies: runtime_dependencies,
  link_language: 'cpp',
  link_args: c_library_link_args,
  link_depends: 'exports.map',
  soversion: interface_version,
  install: true)
