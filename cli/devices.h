/* The devices that a tune or a check runs on, from --arch and --devices. */
#pragma once

#include "backend/device.h"
#include "cli/cli.h"

enum { CLI_MAX_DEVICES = 64 };

typedef struct {
    kg_device facts;                    /* of them all, since they are of one model */
    const char *names[CLI_MAX_DEVICES]; /* NULL stands for the default */
    int count;
} cli_devices;

/* If the device is absent, the thread's message says why. */
kgen_status cli_find_devices(const cli_line *line, cli_devices *devices);
