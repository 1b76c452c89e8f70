foreach(name dispatch model_fit)
    add_executable(${name} ${name}.c)
    target_link_libraries(${name} PRIVATE kgen_tools)
endforeach()
