/* A program that uses the public API alone, for tests to run in processes of their own. */
#pragma once

#include <sys/types.h>

typedef struct {
    const char *database, *folder, *options, *device;
    float factor; /* that y must have over x */
} app;

enum { APP_USED_STORED = 10, APP_COMPILED, APP_WAS_WRONG, APP_FAILED };

/* Launches a copy of the template `scale` with n=8. Gives an exit status, and asserts nothing. */
int run_app(const app *a);

/* Waits for it. Gives its exit status, or minus the signal that killed it. */
int ending_of(pid_t process);
