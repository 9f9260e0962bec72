# The only files that call the operating system. Each platform has a folder, and the web shares most of POSIX.
runtime_sources += files('os_file.cc')
if host_machine.system() == 'windows'
  runtime_sources += files('windows/os_file.cc', 'windows/system.cc')
  console_sources = files('windows/console.cc')
else
  runtime_sources += files('posix/os_file.cc', 'posix/system.cc',
                           host_machine.system() == 'emscripten' ? 'web/kernel.cc' : 'posix/kernel.cc')
  console_sources = files('posix/console.cc')
endif
