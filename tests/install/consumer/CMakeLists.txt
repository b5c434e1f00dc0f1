# A user's project. It fetches cldag from REPOSITORY if that is set, and otherwise finds an installed one.
cmake_minimum_required(VERSION 3.18)
project(consumer C)

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(cldag GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
  FetchContent_MakeAvailable(cldag)
else()
  find_package(cldag 0.1 REQUIRED)
endif()

foreach(kind IN ITEMS cldag static)
  add_executable(with_${kind} ${SOURCE})
  target_link_libraries(with_${kind} PRIVATE cldag::${kind})
endforeach()
