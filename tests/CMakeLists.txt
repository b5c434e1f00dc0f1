pkg_check_modules(CUNIT REQUIRED IMPORTED_TARGET cunit)

# Each unit/test_*.c is a program; the other files there are what they share.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
file(GLOB support_sources CONFIGURE_DEPENDS unit/*.c)
list(REMOVE_ITEM support_sources ${unit_tests})
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support PUBLIC cldag_engine PkgConfig::CUNIT)
target_compile_definitions(test_support PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}")

foreach(source IN LISTS unit_tests)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES LABELS unit)
endforeach()

# Each cli/test_*.py drives the program from outside.
set(CLDAG_PYTHON python3 CACHE STRING "A Python that has the packages in tests/requirements.txt")
file(GLOB cli_tests CONFIGURE_DEPENDS cli/test_*.py)
foreach(source IN LISTS cli_tests)
  get_filename_component(name ${source} NAME_WE)
  string(REPLACE test_ cli_ name ${name})
  add_test(NAME ${name} COMMAND ${CLDAG_PYTHON} -m pytest -q -p no:cacheprovider ${source})
  set_tests_properties(${name} PROPERTIES LABELS cli ENVIRONMENT CLDAG=${PROJECT_BINARY_DIR}/cldag)
endforeach()

# The benchmarks' hand-written peer, which they look for beside the program.
add_library(bench_host MODULE ../tools/bench/peers/host.c)
target_link_libraries(bench_host PRIVATE OpenCL)
set_target_properties(bench_host PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_executable(copy_array cli/copy_array.c)
target_link_libraries(copy_array PRIVATE cldag_engine)

# The hostile driver, which tests preload from beside the program.
file(GLOB hostile_sources CONFIGURE_DEPENDS hostile/*.c)
add_library(hostile_driver MODULE ${hostile_sources})
pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0)
target_compile_definitions(hostile_driver PRIVATE _GNU_SOURCE CL_TARGET_OPENCL_VERSION=120)
target_link_libraries(hostile_driver PRIVATE PkgConfig::GLIB ${CMAKE_DL_LIBS})
set_target_properties(hostile_driver PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_executable(bench_replay ../tools/bench/peers/replay.c)
target_compile_definitions(bench_replay PRIVATE CL_TARGET_OPENCL_VERSION=120)
target_link_libraries(bench_replay PRIVATE cldag::static OpenCL)
set_target_properties(bench_replay PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

set(users_environment CLDAG=$<TARGET_FILE:cldag> CLDAG_LIBRARY=$<TARGET_FILE:cldag_shared>
                      PYTHONPATH=${PROJECT_SOURCE_DIR}/tools/python)
foreach(name IN ITEMS python install)
  add_test(NAME ${name} COMMAND ${CLDAG_PYTHON} -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/${name})
  set_tests_properties(${name} PROPERTIES LABELS ${name} ENVIRONMENT "${users_environment}")
endforeach()

# The longest start first, so that no core waits for them at the end.
set_tests_properties(install cli_loops cli_optimiser cli_pipelines cli_understanding PROPERTIES COST 100)

add_subdirectory(fuzz)
add_subdirectory(races)
