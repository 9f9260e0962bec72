cmake_minimum_required(VERSION 3.21)
project(game CXX)

find_package(tidepool 0.1 REQUIRED)
add_executable(game main.cc)
tidepool_generate(game game.tide)

# The other options, in a library that is built on request.
add_library(split EXCLUDE_FROM_ALL)
tidepool_generate(split game.tide NAMESPACE snails PARTS 2)
