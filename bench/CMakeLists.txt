add_executable(dispatch dispatch.c)
target_link_libraries(dispatch PRIVATE kgen_tools kgen_objects)
