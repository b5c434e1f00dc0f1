cmake_minimum_required(VERSION 3.18)
project(cldag VERSION 0.1.0 DESCRIPTION "A dataflow engine for OpenCL" LANGUAGES C)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" top_level)
if(top_level AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()

option(CLDAG_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(CLDAG_TESTS "Build the tests and benchmarks" ${top_level})
option(CLDAG_INSTALL "Add the rules that install cldag" ${top_level})

add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wno-missing-field-initializers)
if(CLDAG_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(CLDAG_DEPS REQUIRED IMPORTED_TARGET OpenCL glib-2.0 libxml-2.0 jansson libpng libdeflate
                  libtiff-4>=4.5 libjpeg)

file(GLOB embedded CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} kernels/*.cl graphs/library/*.xml graphs/pipelines/*.xml graphs/demo.xml
     engine/render/page/*)
add_custom_command(
  OUTPUT embedded_files.c
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DFILES=${embedded}" -DOUTPUT=embedded_files.c -P
          ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${embedded} cmake/embed.cmake
  VERBATIM)

# The whole engine with its inner functions visible, for the unit tests.
file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS engine/*.c nodes/*.c)
list(FILTER engine_sources EXCLUDE REGEX /mpi/)
add_library(cldag_engine STATIC ${engine_sources} embedded_files.c)
target_include_directories(cldag_engine PUBLIC engine engine/include)
target_compile_definitions(cldag_engine PUBLIC _GNU_SOURCE CL_TARGET_OPENCL_VERSION=120 CLDAG_VERSION="${PROJECT_VERSION}")
target_link_libraries(cldag_engine PUBLIC PkgConfig::CLDAG_DEPS m ${CMAKE_DL_LIBS})
include(cmake/formats.cmake)

include(cmake/products.cmake)
if(CLDAG_INSTALL)
  include(cmake/install.cmake)
endif()

include(cmake/mpi.cmake)

if(CLDAG_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
