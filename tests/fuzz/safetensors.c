/* Parses a safetensors file. Whatever it accepts must lie inside the file. */
#include "tuner/safetensors.h"

#include <string.h>

#include "tests/fuzz/harness.h"

static void parse(kg_arena *arena, kg_bytes file) {
    kg_named_tensor *tensors;
    int count;
    if (!accepted(kg_safetensors_parse(arena, "file", file, &tensors, &count)))
        return;
    for (const kg_named_tensor *tensor = tensors; tensor < tensors + count; tensor++) {
        const kg_layout *layout = &tensor->layout;
        size_t offset = (size_t)((const char *)tensor->data - file.data), elements = 1;
        require(offset <= file.size && layout->bytes <= file.size - offset);
        for (int i = 0; i < layout->rank; i++)
            require(!__builtin_mul_overflow(elements, layout->shape[i], &elements));
        require(elements == layout->count);
        require(layout->bytes == elements * (size_t)layout->dtype->bytes);
    }
}

/* A change to the header seldom keeps its length right. So the input is also taken as a header of
 * one line, with the data after it. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    kg_arena arena = {0};
    parse(&arena, (kg_bytes){(const char *)data, size});
    const uint8_t *end = memchr(data, '\n', size);
    uint64_t length = end ? (size_t)(end - data) : size;
    char *file = kg_arena_array(&arena, sizeof length + size, 1);
    memcpy(mempcpy(file, &length, sizeof length), data, size);
    parse(&arena, (kg_bytes){file, sizeof length + size});
    kg_arena_free(&arena);
    return 0;
}
