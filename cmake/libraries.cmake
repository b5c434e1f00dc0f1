# The optional libraries behind <matmul> and <fft>. Only their headers are needed to build: VkFFT is nothing
# else, and CLBlast is opened when a graph first uses it.
function(cldag_optional_library name header)
  string(TOUPPER ${name} upper)
  option(CLDAG_${upper} "Use ${name} if it is installed" ON)
  find_path(${upper}_FOLDER ${header} PATH_SUFFIXES ${name})
  if(CLDAG_${upper} AND ${upper}_FOLDER)
    target_include_directories(cldag_engine SYSTEM PRIVATE ${${upper}_FOLDER})
    set_property(SOURCE engine/runtime/library.c APPEND PROPERTY COMPILE_DEFINITIONS HAVE_${upper})
  else()
    message(STATUS "Building without ${name}")
    set_source_files_properties(${ARGN} PROPERTIES HEADER_FILE_ONLY ON)
  endif()
endfunction()

cldag_optional_library(CLBlast clblast_c.h engine/runtime/library_clblast.c)
cldag_optional_library(VkFFT vkFFT.h engine/runtime/library_fft.c engine/runtime/library_vkfft.c)
target_link_libraries(cldag_engine PUBLIC ${CMAKE_DL_LIBS})

# VkFFT's 30,000 lines only write kernel source. Optimising or instrumenting them would slow the build for nothing.
set_source_files_properties(engine/runtime/library_vkfft.c PROPERTIES COMPILE_OPTIONS "-O0;-g0;-w;-fno-sanitize=all")
