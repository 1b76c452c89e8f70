add_executable(topk_app topk_app.c)
target_link_libraries(topk_app PRIVATE kgen)

find_package(CUDAToolkit QUIET)
if(TARGET CUDA::cudart_static)
    target_compile_definitions(topk_app PRIVATE WITH_CUDA)
    target_link_libraries(topk_app PRIVATE CUDA::cudart_static)
endif()
