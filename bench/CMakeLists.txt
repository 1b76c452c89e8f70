foreach(name db_writes dispatch model_fit search_lag)
    add_executable(${name} ${name}.c)
    target_link_libraries(${name} PRIVATE kgen_tools)
endforeach()
