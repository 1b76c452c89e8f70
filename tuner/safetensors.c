#include "tuner/safetensors.h"

#include <ctype.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "tuner/replace.h"

static kgen_status read_dtype(const char *name, kg_layout *layout) {
    /* These have no dtype of their own here, and are taken as their bytes. */
    bool is_bytes = strncasecmp(name, "F8_", 3) == 0 || strcasecmp(name, "BOOL") == 0;
    for (layout->dtype = kg_dtypes; layout->dtype < kg_dtypes + KG_DTYPE_COUNT; layout->dtype++)
        if (strcasecmp(layout->dtype->name, is_bytes ? "u8" : name) == 0)
            return KGEN_OK;
    return kg_invalid("its dtype %s is not supported", name);
}

static kgen_status read_shape(const json_t *shape, kg_layout *layout) {
    if (!json_is_array(shape) || json_array_size(shape) > KG_MAX_RANK)
        return kg_invalid("its shape is not a list of up to %d sizes", KG_MAX_RANK);
    layout->rank = (int)json_array_size(shape);
    layout->bytes = (size_t)layout->dtype->bytes;
    for (int i = 0; i < layout->rank; i++) {
        const json_t *size = json_array_get(shape, (size_t)i);
        layout->shape[i] = json_integer_value(size);
        if (!json_is_integer(size) || layout->shape[i] < 0 ||
            __builtin_mul_overflow(layout->bytes, layout->shape[i], &layout->bytes))
            return kg_invalid("its shape has an impossible size");
    }
    layout->count = layout->bytes / (size_t)layout->dtype->bytes;
    return KGEN_OK;
}

static kgen_status read_entry(json_t *entry, kg_bytes body, kg_named_tensor *tensor) {
    const char *dtype;
    json_t *shape;
    json_int_t begin, end;
    json_error_t error;
    if (json_unpack_ex(entry, &error, 0, "{s:s, s:o, s:[II!]}", "dtype", &dtype, "shape", &shape,
                       "data_offsets", &begin, &end) != 0)
        return kg_invalid("%s", error.text);
    KG_TRY(read_dtype(dtype, &tensor->layout));
    KG_TRY(read_shape(shape, &tensor->layout));
    if (begin < 0 || end < begin || (size_t)(end - begin) != tensor->layout.bytes)
        return kg_invalid("its offsets do not span the %zu bytes of its shape",
                          tensor->layout.bytes);
    if ((size_t)end > body.size)
        return kg_invalid("the file ends before its data does");
    tensor->layout.present = true;
    tensor->data = body.data + begin;
    return KGEN_OK;
}

static kgen_status read_entries(kg_arena *arena, json_t *header, kg_bytes body,
                                kg_named_tensor **tensors, int *count) {
    const char *name;
    json_t *entry;
    KG_NEW(arena, *tensors, json_object_size(header));
    *count = 0;
    json_object_foreach(header, name, entry) {
        if (strcmp(name, "__metadata__") == 0)
            continue;
        kg_named_tensor *tensor = &(*tensors)[(*count)++];
        KG_KEEP(tensor->name, kg_arena_text(arena, name, strlen(name)));
        if (read_entry(entry, body, tensor) != KGEN_OK)
            return kg_blame(KGEN_ERROR_INVALID, "tensor '%s'", name);
    }
    return KGEN_OK;
}

static kgen_status check_length(const char *path, uint64_t length, size_t file_size) {
    if (file_size < sizeof length || length > file_size - sizeof length)
        return kg_invalid("%s is not a safetensors file, or is cut short", path);
    if (length > KG_MAX_HEADER_BYTES)
        return kg_invalid("%s has a header over the limit of %d bytes", path, KG_MAX_HEADER_BYTES);
    return KGEN_OK;
}

kgen_status kg_safetensors_parse(kg_arena *arena, const char *path, kg_bytes file,
                                 kg_named_tensor **tensors, int *count) {
    uint64_t length = UINT64_MAX;
    if (file.size >= sizeof length)
        memcpy(&length, file.data, sizeof length);
    KG_TRY(check_length(path, length, file.size));
    json_error_t error;
    json_t *header = json_loadb(file.data + sizeof length, length, JSON_REJECT_DUPLICATES, &error);
    size_t skipped = sizeof length + length;
    kgen_status status =
        json_is_object(header)
            ? read_entries(arena, header, (kg_bytes){file.data + skipped, file.size - skipped},
                           tensors, count)
            : kg_invalid("bad header: %s", header ? "it is not a JSON object" : error.text);
    json_decref(header);
    return status == KGEN_OK ? KGEN_OK : kg_blame(status, "%s", path);
}

/* The length is checked first, so that a large file of another kind is not read. */
kgen_status kg_safetensors_read(kg_arena *arena, const char *path, kg_named_tensor **tensors,
                                int *count) {
    struct stat about;
    FILE *start = stat(path, &about) == 0 && S_ISREG(about.st_mode) ? fopen(path, "rbe") : NULL;
    if (start) {
        uint64_t length;
        bool has_length = fread(&length, sizeof length, 1, start) == 1;
        fclose(start);
        KG_TRY(check_length(path, has_length ? length : UINT64_MAX, (size_t)about.st_size));
    }
    kg_bytes file;
    KG_TRY(kg_file_read(arena, path, SIZE_MAX / 4, &file));
    return kg_safetensors_parse(arena, path, file, tensors, count);
}

static json_t *describe(const kg_layout *layout, size_t offset) {
    char dtype[8] = "";
    for (int i = 0; layout->dtype->name[i]; i++)
        dtype[i] = (char)toupper((unsigned char)layout->dtype->name[i]);
    json_t *shape = json_array();
    for (int i = 0; i < layout->rank; i++)
        json_array_append_new(shape, json_integer(layout->shape[i]));
    return json_pack("{s:s, s:o, s:[II]}", "dtype", dtype, "shape", shape, "data_offsets",
                     (json_int_t)offset, (json_int_t)offset + (json_int_t)layout->bytes);
}

typedef struct {
    const char *header;
    const kg_named_tensor *tensors;
    int count;
} contents;

static void write_contents(FILE *file, const void *context) {
    const contents *c = context;
    uint64_t length = strlen(c->header) + -strlen(c->header) % 8;
    fwrite(&length, sizeof length, 1, file);
    fprintf(file, "%-*s", (int)length, c->header);
    for (int i = 0; i < c->count; i++)
        fwrite(c->tensors[i].data, 1, c->tensors[i].layout.bytes, file);
}

kgen_status kg_safetensors_write(const char *path, const kg_named_tensor *tensors, int count) {
    json_t *header = json_object();
    size_t offset = 0;
    for (int i = 0; i < count; offset += tensors[i++].layout.bytes)
        json_object_set_new(header, tensors[i].name, describe(&tensors[i].layout, offset));
    char *text =
        json_object_size(header) == (size_t)count ? json_dumps(header, JSON_COMPACT) : NULL;
    json_decref(header);
    if (!text)
        return kg_no_memory();
    kgen_status status = kg_replace_file(path, write_contents, &(contents){text, tensors, count});
    free(text);
    return status;
}
