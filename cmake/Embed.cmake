# Writes a C file that holds the templates folder and the database schema.
function(kgen_embed output)
    set(root ${PROJECT_SOURCE_DIR}/templates)
    set(schema ${PROJECT_SOURCE_DIR}/db/schema.sql)
    file(GLOB_RECURSE names CONFIGURE_DEPENDS RELATIVE ${root}
         ${root}/*.yaml ${root}/*.cu ${root}/*.cuh ${root}/*.h)

    set(inputs ${schema})
    set(index 0)
    foreach(name IN LISTS names)
        list(APPEND inputs ${root}/${name})
        string(APPEND contents "EMBED(kg_file_${index}, \"${root}/${name}\");\n")
        string(APPEND table "    {\"${name}\", kg_file_${index}, kg_file_${index}_end},\n")
        if(name MATCHES "^([^/]+)/kernel.yaml$")
            string(APPEND builtins "\"${CMAKE_MATCH_1}\", ")
        endif()
        math(EXPR index "${index} + 1")
    endforeach()

    configure_file(${PROJECT_SOURCE_DIR}/cmake/embedded.c.in ${output} @ONLY)
    set_source_files_properties(${output} PROPERTIES OBJECT_DEPENDS "${inputs}")
endfunction()
