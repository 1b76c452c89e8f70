cmake_minimum_required(VERSION 3.18)
project(kgen VERSION 0.1.0 LANGUAGES C)

option(KGEN_TESTS "Build the tests (needs cmocka)" OFF)
option(KGEN_WERROR "Treat warnings as errors" OFF)
option(KGEN_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(KGEN_STATIC_DEPENDENCIES "Link SQLite, libyaml and Jansson statically" OFF)

if(NOT CMAKE_BUILD_TYPE AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra $<$<BOOL:${KGEN_WERROR}>:-Werror>)
if(KGEN_SANITIZE)
    add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
    add_link_options(-fsanitize=address,undefined)
endif()

function(kgen_find_library variable name)
    if(KGEN_STATIC_DEPENDENCIES)
        set(name lib${name}.a)
    endif()
    find_library(${variable} ${name} REQUIRED)
endfunction()

find_package(Threads REQUIRED)
kgen_find_library(KGEN_SQLITE sqlite3)
kgen_find_library(KGEN_YAML yaml)
kgen_find_library(KGEN_JANSSON jansson)
find_path(KGEN_XXHASH_INCLUDE xxhash.h REQUIRED)

include(cmake/Embed.cmake)
kgen_embed(${PROJECT_BINARY_DIR}/embedded.c)

# The runtime, with its internals in view for the command and the tests.
file(GLOB runtime_sources CONFIGURE_DEPENDS base/*.c gen/*.c backend/*.c db/*.c runtime/*.c)
add_library(kgen_objects OBJECT ${runtime_sources} ${PROJECT_BINARY_DIR}/embedded.c)
target_include_directories(kgen_objects PUBLIC . include PRIVATE ${KGEN_XXHASH_INCLUDE})
target_link_libraries(kgen_objects
    PUBLIC ${KGEN_SQLITE} ${KGEN_YAML} Threads::Threads ${CMAKE_DL_LIBS} m)

add_library(kgen SHARED)
target_include_directories(kgen PUBLIC include)
target_link_libraries(kgen PRIVATE kgen_objects)
target_link_options(kgen PRIVATE LINKER:--exclude-libs,ALL)

file(GLOB tool_sources CONFIGURE_DEPENDS tuner/*.c cli/*.c)
list(REMOVE_ITEM tool_sources ${PROJECT_SOURCE_DIR}/cli/main.c)
add_library(kgen_tools STATIC ${tool_sources})
target_link_libraries(kgen_tools PUBLIC kgen_objects ${KGEN_JANSSON})

add_executable(kgen_command cli/main.c)
target_link_libraries(kgen_command PRIVATE kgen_tools)
set_target_properties(kgen_command PROPERTIES OUTPUT_NAME kgen)

add_subdirectory(examples)
add_subdirectory(bench)
if(KGEN_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
