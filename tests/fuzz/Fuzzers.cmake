# A libFuzzer program for each harness here, from only the sources that the readers need.
add_compile_options(-O1 -fsanitize=fuzzer-no-link)

file(GLOB fuzzed_sources CONFIGURE_DEPENDS base/*.c gen/*.c)
add_library(kgen_fuzzed STATIC ${fuzzed_sources} ${PROJECT_BINARY_DIR}/embedded.c
    backend/targets.c tuner/given.c tuner/replace.c tuner/safetensors.c
    cli/csv.c cli/problem_set.c cli/problems.c cli/workload.c tests/fuzz/harness.c)
target_include_directories(kgen_fuzzed PUBLIC . include PRIVATE ${KGEN_XXHASH_INCLUDE})
target_link_libraries(kgen_fuzzed PUBLIC ${KGEN_YAML} ${KGEN_JANSSON} ${KGEN_CSV} m)

foreach(name expression manifest safetensors workload)
    add_executable(fuzz_${name} tests/fuzz/${name}.c)
    target_link_libraries(fuzz_${name} PRIVATE kgen_fuzzed -fsanitize=fuzzer)
endforeach()
