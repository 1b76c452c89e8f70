#include "tests/support/app.h"

#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "tests/support/support.h"
#include "tests/support/test_templates.h"

enum { N = 8 };

static int launch(const kgen_plan *plan, float factor) {
    _Alignas(256) float workspace[4 * N], x[N] = {1, 2, 3, 4, 5, 6, 7, 8}, y[N] = {0};
    void *tensors[SCALE_TENSORS] = {[SCALE_X] = x, [SCALE_Y] = y};
    if (kgen_launch(plan, &(kgen_call){tensors, SCALE_TENSORS, .workspace = workspace,
                                       .workspace_bytes = sizeof workspace}) != KGEN_OK)
        return APP_FAILED;
    for (int i = 0; i < N; i++)
        if (y[i] != x[i] * factor)
            return APP_WAS_WRONG;
    return strstr(kgen_plan_describe(plan), "compiled") ? APP_COMPILED : APP_USED_STORED;
}

int run_app(const app *a) {
    kgen_store *store = NULL;
    kgen_kernel *kernel = NULL;
    kgen_plan *plan = NULL;
    int ending = APP_FAILED;
    if (kgen_store_open(&store) == KGEN_OK &&
        kgen_store_add(store, a->database, KGEN_DATABASE_LOCAL) == KGEN_OK &&
        kgen_kernel_open(store, a->folder, a->options, a->device, &kernel) == KGEN_OK &&
        kgen_plan_open(kernel, (int64_t[]){N}, 1, &plan) == KGEN_OK)
        ending = launch(plan, a->factor);
    if (ending == APP_FAILED)
        fprintf(stderr, "%s\n", kgen_error_message());
    kgen_plan_close(plan);
    kgen_kernel_close(kernel);
    kgen_store_close(store);
    return ending;
}

int ending_of(pid_t process) {
    int ending;
    assert_int_equal(waitpid(process, &ending, 0), process);
    return WIFEXITED(ending) ? WEXITSTATUS(ending) : -WTERMSIG(ending);
}
