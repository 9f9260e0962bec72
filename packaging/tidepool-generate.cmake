# tidepool_generate(TARGET SCHEMA [NAMESPACE name] [STATS file] [PARTS count])
#
# Compiles SCHEMA into TARGET, again whenever it or one of its imports changes, and links the runtime.
# TIDEPOOL_GENERATOR names a tidepool program for the build machine, which a cross build needs.
cmake_policy(PUSH)
cmake_policy(VERSION 3.21)

function(_tidepool_find_generator result)
  if(TIDEPOOL_GENERATOR)
    find_program(_tidepool_program "${TIDEPOOL_GENERATOR}" NO_CACHE NO_CMAKE_FIND_ROOT_PATH)
    if(NOT _tidepool_program)
      message(FATAL_ERROR "TIDEPOOL_GENERATOR is '${TIDEPOOL_GENERATOR}', and there is no such program.")
    endif()
  elseif(TARGET tidepool::cli AND NOT CMAKE_CROSSCOMPILING)
    get_target_property(_tidepool_program tidepool::cli IMPORTED_LOCATION)
  else()
    message(FATAL_ERROR "This Tidepool has no command line for the build machine. Set TIDEPOOL_GENERATOR to one.")
  endif()
  set(${result} "${_tidepool_program}" PARENT_SCOPE)
endfunction()

function(tidepool_generate target schema)
  cmake_parse_arguments(PARSE_ARGV 2 given "" "NAMESPACE;STATS;PARTS" "")
  if(given_UNPARSED_ARGUMENTS OR given_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "usage: tidepool_generate(TARGET SCHEMA [NAMESPACE name] [STATS file] [PARTS count])")
  endif()
  _tidepool_find_generator(generator)
  get_filename_component(schema "${schema}" ABSOLUTE)
  get_filename_component(name "${schema}" NAME)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}-tidepool")
  set(outputs "${folder}/${name}.h" "${folder}/${name}.cc")

  set(options "")
  if(given_NAMESPACE)
    list(APPEND options --namespace "${given_NAMESPACE}")
  endif()
  if(given_STATS)
    get_filename_component(stats "${given_STATS}" ABSOLUTE)
    list(APPEND options --stats "${stats}")
  endif()
  if(given_PARTS GREATER 1)
    list(APPEND options --parts ${given_PARTS})
    math(EXPR last "${given_PARTS} - 1")
    foreach(part RANGE 1 ${last})
      list(APPEND outputs "${folder}/${name}.${part}.cc")
    endforeach()
  endif()

  add_custom_command(OUTPUT ${outputs}
    COMMAND "${generator}" compile "${schema}" -o "${folder}" --depfile "${folder}/${name}.d" ${options}
    COMMAND "${CMAKE_COMMAND}" "-DDEPFILE=${folder}/${name}.d"
            -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/tidepool-depfile.cmake"
    DEPENDS "${schema}" "${generator}"
    DEPFILE "${folder}/${name}.d"
    COMMENT "Compiling ${name}"
    VERBATIM)
  target_sources(${target} PRIVATE ${outputs})
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${folder}>")
  # As properties, so that the caller may use either signature of target_link_libraries.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES tidepool::tidepool)
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES tidepool::tidepool)
endfunction()

cmake_policy(POP)
