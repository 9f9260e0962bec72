# cmake -DDEPFILE=file -P tidepool-depfile.cmake
#
# Make needs a colon in a path to be escaped. CMake 3.25 takes that backslash for a folder's separator, and would
# then wait in every build for a file that is not there.
file(READ "${DEPFILE}" rules)
string(REPLACE "\\:" ":" rules "${rules}")
file(WRITE "${DEPFILE}" "${rules}")
