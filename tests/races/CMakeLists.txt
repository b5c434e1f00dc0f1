# In a build with -fsanitize=thread, the program must tell the sanitizer about GLib's locks.
add_library(race_annotations OBJECT annotations.c)
target_link_libraries(race_annotations PRIVATE PkgConfig::GLIB)
if(CMAKE_C_FLAGS MATCHES -fsanitize=thread)
  target_link_libraries(cldag PRIVATE race_annotations)
  foreach(name IN ITEMS mutex_lock mutex_unlock cond_wait_until async_queue_push async_queue_pop async_queue_try_pop)
    target_link_options(cldag PRIVATE LINKER:--wrap=g_${name})
  endforeach()
endif()
