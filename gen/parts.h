/* A manifest as one document, with the parts that it includes merged in. */
#pragma once

#include "gen/document.h"
#include "gen/template.h"

/* Each node keeps the file and line that it came from, and no `include` is left. */
kgen_status kg_parts_read(kg_template *t, const kg_node **root);
