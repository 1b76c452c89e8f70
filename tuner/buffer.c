#include "tuner/buffer.h"

/* As a float the guard is huge, so a kernel that reads it tends to go wrong too. */
enum { GUARD_BYTES = 4096, GUARD = 0x7d, MAX_OFFSET = 256 };

static kgen_status reallocate(kg_device *device, kg_buffer *buffer, size_t capacity) {
    size_t margin = buffer->margin;
    void *allocation;
    kg_buffer_release(device, buffer);
    KG_TRY(device->ops->allocate(device, capacity + 2 * margin, &allocation));
    *buffer = (kg_buffer){margin, allocation, .capacity = capacity};
    KG_TRY(device->ops->fill(device, allocation, GUARD, margin));
    return device->ops->fill(device, buffer->allocation + margin + capacity, GUARD, margin);
}

kgen_status kg_buffer_place(kg_device *device, kg_buffer *buffer, size_t bytes, size_t offset) {
    size_t capacity = bytes + -bytes % MAX_OFFSET + 2 * (size_t)GUARD_BYTES + MAX_OFFSET;
    if (buffer->capacity < capacity)
        KG_TRY(reallocate(device, buffer, capacity));
    buffer->data = buffer->allocation + buffer->margin + GUARD_BYTES + offset;
    buffer->bytes = bytes;
    KG_TRY(device->ops->fill(device, buffer->data - GUARD_BYTES, GUARD, GUARD_BYTES));
    return device->ops->fill(device, buffer->data + bytes, GUARD, GUARD_BYTES);
}

/* Not 0xff, which as -1 is a fair answer from many kernels. */
int kg_poison_byte(int round) {
    return round % 2 ? 0x7f : 0xfe;
}

kgen_status kg_buffer_poison(kg_device *device, const kg_buffer *buffer, int round) {
    return device->ops->fill(device, buffer->data, kg_poison_byte(round), buffer->bytes);
}

kgen_status kg_buffer_check(kg_device *device, const kg_buffer *buffer, const char *name) {
    const char *guards[] = {buffer->data - GUARD_BYTES, buffer->data + buffer->bytes};
    for (int side = 0; side < KG_COUNT(guards); side++) {
        unsigned char seen[GUARD_BYTES];
        KG_TRY(device->ops->copy(device, seen, guards[side], GUARD_BYTES));
        for (int i = 0; i < GUARD_BYTES; i++)
            if (seen[i] != GUARD)
                return kg_fail(KGEN_ERROR_WRONG, "it wrote %s '%s'",
                               side ? "past the end of" : "before the start of", name);
    }
    return KGEN_OK;
}

void kg_buffer_release(kg_device *device, kg_buffer *buffer) {
    if (buffer->allocation)
        device->ops->release(device, buffer->allocation);
    *buffer = (kg_buffer){0};
}
