find_library(KGEN_CMOCKA cmocka REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(kgen_test_support STATIC ${support_sources})
target_link_libraries(kgen_test_support PUBLIC kgen_tools kgen_objects ${KGEN_CMOCKA})

add_executable(write_sources write_sources.c)
target_link_libraries(write_sources PRIVATE kgen_test_support kgen_objects)

# Each test_*.c is a program. It runs from the top of the source tree, with a database of its own.
file(GLOB test_sources CONFIGURE_DEPENDS test_*.c)
foreach(source ${test_sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE kgen_test_support kgen_objects)
    add_dependencies(${name} kgen_command topk_app)
    add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${name} PROPERTIES
        ENVIRONMENT "KGEN_BUILD=${PROJECT_BINARY_DIR}"
        SKIP_REGULAR_EXPRESSION "PASSED +\\] 0 test"
        TIMEOUT 600)
    # The host sanitizers do not see inside kernels, so a sanitized run can leave these out.
    if(name MATCHES "^test_kernel_")
        set_tests_properties(${name} PROPERTIES LABELS kernel)
    endif()
endforeach()
