#include "tests/support/test_templates.h"

#include "tests/support/command.h"

const char *faulty_with(const char *condition) {
    static int count;
    const char *copy = scratch_path(text_of("faulty%d", count++));
    exits_with(0, shell("cp -r " FAULTY " %s && echo 'constraints: [prefer: %s]' >> %s/kernel.yaml",
                        copy, condition, copy));
    return copy;
}
