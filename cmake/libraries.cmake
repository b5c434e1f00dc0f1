# Folded into CMakeLists.txt.
target_link_libraries(cldag_engine PUBLIC ${CMAKE_DL_LIBS})
