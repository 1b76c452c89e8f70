/* Small templates, written into the scratch folder. */
#pragma once

#include "backend/compiler.h"
#include "gen/geometry.h"
#include "gen/settings.h"
#include "tests/support/support.h"

/* These sections, from line 1, then those of a minimal manifest that they do not replace. That one
 * has a dim `n`, an output `y`, and a stage `run` from k.cu. */
const char *manifest_with(const char *sections);

/* A new folder with a kernel.yaml and a k.cu. */
const char *template_folder(const char *manifest, const char *source);

void add_template_file(const char *folder, const char *name, const char *text);

/* The caller frees these. */
kg_template *template_in(const char *folder);
kg_template *template_with(const char *sections, const char *source);

/* Skips the test, and says why, unless the compiler is installed. */
void require_compiler(const kg_compiler *compiler);

const kg_target *target_named(const char *arch);

kg_settings variant_of(const kg_template *t, const char *arch, const char *arguments,
                       const char *params);

/* Of the first stage that applies. The unit lives in the test arena. */
kgen_status generate_unit(const kg_template *t, const char *arch, const char *arguments,
                          const char *params, kg_unit *unit);

/* As "name=value" pairs. */
const char *settings_text(const kg_template *t, const kg_settings *s, kg_slots slots);

/* `count` times the format, which may hold a %d for the position. */
const char *repeated(const char *format, int count);
