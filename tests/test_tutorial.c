/* Follows docs/tutorial.md, block by block, in an empty folder:
 *
 * - `console` has commands after "$ ", each with lines that it must print in that order, where
 *   "..." stands for any text. It must succeed, unless one of the lines is an error of kgen's.
 * - `diff` edits a file, and any other block is a file's contents. The file is the last thing in
 *   backquotes before the block. */
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/command.h"
#include "tests/support/manifests.h"

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* With one blank for each run of them, since a table's widths depend on its figures. */
static const char *squeezed(const char *line, bool as_pattern) {
    const char *out = "";
    for (line += strspn(line, " "); *line; line++) {
        if (as_pattern && starts_with(line, "...")) {
            out = text_of("%s*", out);
            line += 2;
        } else if (*line != ' ' || (line[1] && line[1] != ' ')) {
            out = text_of("%s%s%c", out, as_pattern ? "\\" : "", *line);
        }
    }
    return out;
}

static void expect_line(const ran *result, char **unread, const char *claim) {
    const char *pattern = squeezed(claim, true);
    while (*unread)
        if (fnmatch(pattern, squeezed(strsep(unread, "\n"), false), 0) == 0)
            return;
    fail_msg("the page says that `%s` prints\n%s\nbut it prints\n%s", result->line, claim,
             result->out);
}

static int run_commands(char *block) {
    int count = 0;
    for (; block && *block; count++) {
        assert_true(starts_with(block, "$ "));
        /* With the GPUs hidden, the page's commands take the CPU target on any machine. */
        ran result =
            shell("cd %s && export CUDA_VISIBLE_DEVICES=-1 HIP_VISIBLE_DEVICES=-1 && %s 2>&1",
                  scratch_path("work"), strsep(&block, "\n") + 2);
        char *unread = text_of("%s", result.out);
        bool should_fail = false;
        while (block && *block && !starts_with(block, "$ ")) {
            const char *claim = strsep(&block, "\n");
            should_fail |= starts_with(claim, "kgen: ");
            if (*claim && strcmp(claim, "...") != 0)
                expect_line(&result, &unread, claim);
        }
        exits_with(should_fail, result);
    }
    return count;
}

static void edit_file(const char *name, char *diff) {
    const char *before = "", *after = "";
    while (diff && *diff) {
        const char *line = strsep(&diff, "\n");
        before = *line == '+' ? before : text_of("%s%s\n", before, line + 1);
        after = *line == '-' ? after : text_of("%s%s\n", after, line + 1);
    }
    kg_bytes file;
    assert_ok(kg_file_read(&test_arena, scratch_path(name), KG_MAX_FILE_BYTES, &file));
    assert_contains(file.data, before);
    int at = (int)(strstr(file.data, before) - file.data);
    scratch_file(name, text_of("%.*s%s%s", at, file.data, after, file.data + at + strlen(before)));
}

static const char *file_named_in(char *prose) {
    char *close = strrchr(prose, '`');
    assert_non_null(close);
    *close = '\0';
    return text_of("work/%s", strrchr(prose, '`') + 1);
}

/* Ends the text at the next fence, and gives what follows that. */
static char *cut_at_fence(char *text) {
    char *fence = strstr(text, "\n```");
    if (fence)
        fence[1] = '\0';
    return fence ? fence + 4 : NULL;
}

static void the_page_does_what_it_says(void **state) {
    (void)state;
    require_compiler(kg_compiler_for(target_named("gfx950")));
    kg_bytes page;
    int commands = 0;
    assert_ok(kg_file_read(&test_arena, "docs/tutorial.md", KG_MAX_FILE_BYTES, &page));
    exits_with(0, shell("mkdir %s", scratch_path("work")));
    for (char *prose = text_of("%s", page.data), *block; (block = cut_at_fence(prose));) {
        const char *language = strsep(&block, "\n");
        char *rest = cut_at_fence(block);
        assert_non_null(rest);
        if (strcmp(language, "console") == 0)
            commands += run_commands(block);
        else if (strcmp(language, "diff") == 0)
            edit_file(file_named_in(prose), block);
        else
            scratch_file(file_named_in(prose), block);
        prose = rest;
    }
    assert_true(commands > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_page_does_what_it_says)};
    return run_test_group(tests);
}
