#include <stdio.h>

#include "cli/output.h"
#include "cli/planning.h"
#include "cli/problems.h"
#include "tuner/buffer.h"
#include "tuner/given.h"
#include "tuner/safetensors.h"

typedef struct {
    const cli_line *line;
    kg_session *session;
    kg_given given;
    kg_buffer buffers[KG_MAX_TENSORS], workspace;
    kgen_plan *plan;
} job;

static kgen_status launch(job *j, const kg_settings *problem) {
    const kg_template *t = j->session->t;
    kg_device *device = j->session->device;
    void *pointers[KG_MAX_TENSORS] = {NULL};
    for (int i = 0; i < t->tensor_count; i++) {
        const void *input = j->given.inputs[i];
        if (!j->given.is_passed[i])
            continue;
        KG_TRY(kg_buffer_place(device, &j->buffers[i], j->given.layouts[i].bytes, 0));
        pointers[i] = j->buffers[i].data;
        KG_TRY(input ? device->ops->copy(device, pointers[i], input, j->buffers[i].bytes)
                     : kg_buffer_poison(device, &j->buffers[i], 0));
    }
    KG_TRY(kg_buffer_place(device, &j->workspace, j->plan->workspace_bytes, 0));
    kg_settings whole = *problem;
    KG_TRY(kg_settings_complete_scalars(j->plan->t, &whole));
    KG_TRY(kg_launch_with(j->plan, pointers, whole.scalars, j->workspace.data, device->stream));
    KG_TRY(kg_buffer_check(device, &j->workspace, "the workspace"));
    for (int i = 0; i < t->tensor_count; i++)
        if (pointers[i])
            KG_TRY(kg_buffer_check(device, &j->buffers[i], t->tensors[i].name));
    return KGEN_OK;
}

static kgen_status write_outputs(const job *j) {
    const kg_template *t = j->session->t;
    kg_device *device = j->session->device;
    kg_named_tensor outputs[KG_MAX_TENSORS];
    int count = 0;
    for (int i = 0; i < t->tensor_count; i++) {
        if (!j->buffers[i].data || t->tensors[i].role == KG_ROLE_IN)
            continue;
        char *data;
        KG_NEW(j->line->arena, data, j->buffers[i].bytes);
        KG_TRY(device->ops->copy(device, data, j->buffers[i].data, j->buffers[i].bytes));
        outputs[count++] = (kg_named_tensor){t->tensors[i].name, j->given.layouts[i], data};
    }
    return kg_safetensors_write(j->line->output, outputs, count);
}

static kgen_status run_job(job *j) {
    const kg_template *t = j->session->t;
    const kg_target *target = &j->session->device->target;
    kg_settings problem;
    kg_choice choice;
    KG_TRY(cli_one_problem(j->line, t, target, &problem));
    KG_TRY(kg_given_read(j->line->arena, t, &problem, j->line->input, NULL, &j->given));
    KG_TRY(cli_plan(j->line, j->session, &problem, &choice, &j->plan));
    KG_TRY(launch(j, &problem));
    KG_TRY(write_outputs(j));
    if (!j->line->json) {
        fprintf(stderr, "%s on %s: %s\n", t->name, target->arch, j->plan->description);
        return KGEN_OK;
    }
    kg_settings_text params;
    kg_settings_format(t, &choice.variant, t->params, KG_STYLE_JSON, &params);
    return cli_print_json(json_pack("{s:s, s:s, s:s, s:o}", "template", t->name, "arch",
                                    target->arch, "chosen", kg_chosen_names[choice.how], "variant",
                                    json_loads(params.text, 0, NULL)));
}

static kgen_status run_in_session(const cli_line *line, kg_session *session) {
    job j = {.line = line, .session = session};
    kgen_status status = run_job(&j);
    for (int i = 0; i < KG_MAX_TENSORS; i++)
        kg_buffer_release(session->device, &j.buffers[i]);
    kg_buffer_release(session->device, &j.workspace);
    kgen_plan_close(j.plan);
    return status;
}

static kgen_status run(const cli_line *line) {
    if (!line->input || !line->output)
        return kg_invalid("run needs --input and --output");
    return cli_with_session(line, run_in_session);
}

const cli_command cli_run = {
    "run",
    "TEMPLATE key=value ... --input IN --output OUT [FLAGS]",
    "Run a kernel once on tensors from a file",
    "Both files are safetensors, with tensors named as `kgen list TEMPLATE` shows. Every output\n"
    "that the arguments allow is written, the optional and in-place ones too.\n\n"
    "  kgen run topk rows=3 cols=8192 k=2048 --input in.safetensors --output out.safetensors",
    FLAG_INPUT | FLAG_OUTPUT | FLAG_ARCH | FLAG_DB | FLAG_JSON | FLAG_VARIANT,
    .least_names = 1,
    .most_names = 1,
    .takes_pairs = true,
    .run = run};
