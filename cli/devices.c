#include "cli/devices.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "backend/targets.h"

static kgen_status add_device(cli_devices *devices, const char *name) {
    kg_device found, *first = &devices->facts;
    if (devices->count == CLI_MAX_DEVICES)
        return kg_invalid("that is more than %d devices", CLI_MAX_DEVICES);
    KG_TRY(kg_device_describe(name, false, &found));
    if (found.is_absent)
        return KGEN_ERROR_UNAVAILABLE;
    if (devices->count == 0)
        *first = found;
    if (strcmp(found.model, first->model) != 0 ||
        strcmp(found.target.arch, first->target.arch) != 0 ||
        found.target.multiprocessors != first->target.multiprocessors)
        return kg_invalid("%s (%s) and %s (%s) differ, and a winner is for one model; tune on "
                          "each model in a run of its own",
                          devices->names[0], first->model, name, found.model);
    devices->names[devices->count++] = name;
    return KGEN_OK;
}

/* A number counts among the GPUs of the vendor that --arch, or else the machine, suggests. */
static kgen_status add_numbered(const cli_line *line, const char *word, cli_devices *devices) {
    kg_device usual;
    int count = 1;
    KG_TRY(kg_device_describe(line->arch, false, &usual));
    if (usual.is_absent)
        return KGEN_ERROR_UNAVAILABLE;
    bool is_all = strcasecmp(word, "all") == 0;
    if (usual.target.vendor == KG_VENDOR_CPU)
        return is_all ? add_device(devices, line->arch ? line->arch : "cpu")
                      : kg_invalid("'%s' would be a GPU, and this is the CPU target", word);
    const kg_platform *platform = &kg_platforms[usual.target.vendor];
    KG_TRY(is_all ? platform->count(&count) : KGEN_OK);
    for (int i = 0; i < count; i++) {
        const char *name;
        KG_KEEP(name, is_all ? kg_arena_format(line->arena, "%s:%d", platform->name, i)
                             : kg_arena_format(line->arena, "%s:%s", platform->name, word));
        KG_TRY(add_device(devices, name));
    }
    return KGEN_OK;
}

static kgen_status add_listed(const cli_line *line, cli_devices *devices) {
    char *list, *rest;
    if (line->estimate)
        return kg_invalid("an estimate uses no device");
    KG_KEEP(list, kg_arena_format(line->arena, "%s", line->devices));
    for (char *word = strtok_r(list, ",; ", &rest); word; word = strtok_r(NULL, ",; ", &rest))
        KG_TRY(isdigit((unsigned char)*word) || strcasecmp(word, "all") == 0
                   ? add_numbered(line, word, devices)
                   : add_device(devices, word));
    const kg_target *asked;
    if (devices->count == 0)
        return kg_invalid("the list is empty");
    if (line->arch && kg_target_find(line->arch, &asked) == KGEN_OK &&
        strcmp(asked->arch, devices->facts.target.arch) != 0)
        return kg_invalid("%s is not %s", devices->names[0], asked->arch);
    return KGEN_OK;
}

kgen_status cli_find_devices(const cli_line *line, cli_devices *devices) {
    *devices = (cli_devices){.names = {line->arch}, .count = !line->devices};
    if (!line->devices)
        return kg_device_describe(line->arch, line->estimate, &devices->facts);
    kgen_status status = add_listed(line, devices);
    return status == KGEN_OK ? KGEN_OK : kg_blame(status, "--devices");
}
