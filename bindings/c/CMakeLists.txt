cmake_minimum_required(VERSION 3.21)
project(nearcast C CXX)

# Builds the libraries with cargo, and offers them as nearcast::static and nearcast::shared.
set(NEARCAST_PROFILE release CACHE STRING "The cargo profile: release or dev")
set(NEARCAST_FEATURES "" CACHE STRING "Cargo features: tiled, or none")
set(NEARCAST_TARGET_DIR "${CMAKE_CURRENT_BINARY_DIR}/cargo" CACHE PATH "Where cargo builds")

find_program(CARGO cargo REQUIRED)
find_package(Threads REQUIRED)
string(REGEX REPLACE "^dev$" debug folder "${NEARCAST_PROFILE}")
set(built "${NEARCAST_TARGET_DIR}/${folder}")
set(static "${built}/${CMAKE_STATIC_LIBRARY_PREFIX}nearcast_c${CMAKE_STATIC_LIBRARY_SUFFIX}")
set(shared "${built}/${CMAKE_SHARED_LIBRARY_PREFIX}nearcast_c${CMAKE_SHARED_LIBRARY_SUFFIX}")
add_custom_target(nearcast_cargo
  COMMAND "${CARGO}" build --locked --package nearcast-c --profile "${NEARCAST_PROFILE}"
          "--features=${NEARCAST_FEATURES}" --target-dir "${NEARCAST_TARGET_DIR}"
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  BYPRODUCTS "${static}" "${shared}"
  VERBATIM)

add_library(nearcast::static STATIC IMPORTED GLOBAL)
add_library(nearcast::shared SHARED IMPORTED GLOBAL)
foreach(kind static shared)
  add_dependencies(nearcast::${kind} nearcast_cargo)
  set_target_properties(nearcast::${kind} PROPERTIES
    IMPORTED_LOCATION "${${kind}}"
    IMPORTED_NO_SONAME ON
    INTERFACE_INCLUDE_DIRECTORIES "${CMAKE_CURRENT_SOURCE_DIR}/include")
endforeach()
target_link_libraries(nearcast::static INTERFACE Threads::Threads ${CMAKE_DL_LIBS} m)

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_C_STANDARD 99)
  set(CMAKE_CXX_STANDARD 17)
  add_executable(game example/game.cpp)
  target_link_libraries(game nearcast::static)
  add_executable(calls tests/calls.c)
  target_link_libraries(calls nearcast::shared)

  enable_testing()
  add_test(NAME game COMMAND game)
  add_test(NAME calls COMMAND calls)
endif()
