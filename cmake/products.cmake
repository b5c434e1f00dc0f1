# What users get: the two libraries, which export only what cldag.h declares, and the program.
set(public_header $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/engine/include> $<INSTALL_INTERFACE:include>)
set(system_libraries ${CLDAG_DEPS_LINK_LIBRARIES} m ${CMAKE_DL_LIBS})

add_library(cldag_shared SHARED $<TARGET_OBJECTS:cldag_engine>)
# The number goes up whenever a struct in cldag.h changes.
set_target_properties(cldag_shared PROPERTIES EXPORT_NAME cldag SOVERSION 1)
target_link_libraries(cldag_shared PRIVATE ${system_libraries})
target_link_options(cldag_shared PRIVATE LINKER:--as-needed)

# An archive cannot hide what its members share, so they become one object first.
add_custom_command(
  OUTPUT cldag_whole.o
  COMMAND ${CMAKE_LINKER} -r --whole-archive $<TARGET_FILE:cldag_engine> -o cldag_whole.o
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=cldag_* cldag_whole.o
  DEPENDS cldag_engine
  VERBATIM)
add_library(cldag_static STATIC cldag_whole.o)
set_target_properties(cldag_static PROPERTIES EXPORT_NAME static)
target_link_libraries(cldag_static INTERFACE $<BUILD_INTERFACE:${system_libraries}>)
foreach(library IN LISTS CLDAG_DEPS_LIBRARIES ITEMS m ${CMAKE_DL_LIBS})
  target_link_libraries(cldag_static INTERFACE $<INSTALL_INTERFACE:${library}>)
endforeach()

foreach(library IN ITEMS cldag_shared cldag_static)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME cldag LINKER_LANGUAGE C)
  target_include_directories(${library} INTERFACE ${public_header})
endforeach()
add_library(cldag::cldag ALIAS cldag_shared)
add_library(cldag::static ALIAS cldag_static)

file(GLOB cli_sources CONFIGURE_DEPENDS tools/cli/*.c)
add_executable(cldag ${cli_sources})
target_compile_definitions(cldag PRIVATE _GNU_SOURCE)
target_link_libraries(cldag PRIVATE cldag_static PkgConfig::CLDAG_DEPS)
target_link_options(cldag PRIVATE LINKER:--as-needed)
