/* Clang starts a diagnostic with "./k.cu:3:5: error: ", hipRTC with a temporary folder before the
 * name, and NVRTC with "k.cu(3): error: ". Notes and excerpts follow on further lines. */
#include "backend/diagnostics.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_ERRORS = 5, MAX_LINE_BYTES = 400 };

typedef struct {
    int file; /* an index into the unit's, or -1 */
    int line;
    const char *rest;
} place;

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* The longest of the unit's names that a path ends with. */
static int find_file(const kg_unit *unit, const char *path, size_t length) {
    int found = -1;
    size_t longest = 0;
    for (int i = 0; i < unit->file_count; i++) {
        size_t size = strlen(unit->files[i].name);
        if (size > longest && size <= length &&
            starts_with(path + length - size, unit->files[i].name) &&
            (size == length || path[length - size - 1] == '/'))
            found = i, longest = size;
    }
    return found;
}

static place read_place(const kg_unit *unit, const char *line) {
    for (const char *at = line; *line != ' ' && *(at += strcspn(at, ":(\n")) && *at != '\n'; at++) {
        char *rest;
        place p = {find_file(unit, line, (size_t)(at - line)), (int)strtol(at + 1, &rest, 10), ""};
        p.rest = rest + strspn(rest, "0123456789:)");
        if (p.file >= 0 && p.line > 0 && *p.rest++ == ' ')
            return p;
    }
    return (place){-1, 0, line};
}

/* NVRTC says where a template was used as "... at line 12 of k.cu". */
static place read_use(const kg_unit *unit, const char *line, const char *end) {
    const char *at = memmem(line, (size_t)(end - line), "at line ", strlen("at line "));
    char *rest;
    int number = at ? (int)strtol(at + strlen("at line "), &rest, 10) : 0;
    if (number == 0 || !starts_with(rest, " of "))
        return (place){-1, 0, line};
    rest += strlen(" of ");
    return (place){find_file(unit, rest, (size_t)(end - rest)), number, line};
}

static bool is_users(const kg_unit *unit, place p) {
    return p.file > 0 && !starts_with(unit->files[p.file].name, "kgen/");
}

/* The generated stub says only what the manifest's stage says. */
static void write_place(FILE *out, const kg_unit *unit, place p) {
    if (p.file == 0 && unit->stage_place)
        fprintf(out, "%s: ", unit->stage_place);
    else if (is_users(unit, p) && unit->folder)
        fprintf(out, "%s/%s:%d: ", unit->folder, unit->files[p.file].name, p.line);
    else if (p.file >= 0)
        fprintf(out, "%s:%d: ", unit->files[p.file].name, p.line);
}

static bool is_error(place p) {
    return p.file >= 0 && (starts_with(p.rest, "error") || starts_with(p.rest, "fatal error") ||
                           starts_with(p.rest, "catastrophic error"));
}

static bool is_warning(place p) {
    return p.file >= 0 && (starts_with(p.rest, "warning") || starts_with(p.rest, "remark"));
}

static const char *next_line(const char *line) {
    line = strchrnul(line, '\n');
    return line + (*line == '\n');
}

/* An error within one of kgen's headers is the fault of the line that used it. */
static place find_cause(const kg_unit *unit, const char *error) {
    place first = read_place(unit, error);
    for (const char *line = next_line(error); *line && !is_users(unit, first);
         line = next_line(line)) {
        place p = read_place(unit, line);
        if (is_error(p) || is_warning(p))
            break;
        if (p.file < 0)
            p = read_use(unit, line, strchrnul(line, '\n'));
        if (first.file != 0 && is_users(unit, p))
            return (place){p.file, p.line, first.rest};
    }
    return first;
}

static bool is_noise(const char *line, int length) {
    return length == 0 || starts_with(line, "In file included from ") ||
           memmem(line, (size_t)length, " generated", strlen(" generated")) ||
           memmem(line, (size_t)length, " detected in the compilation",
                  strlen(" detected in the")) ||
           starts_with(line, "Compilation terminated") || starts_with(line, "Error: Failed to");
}

/* Lines of no diagnostic, such as the linker's, are kept. */
static void write_errors(FILE *out, const kg_unit *unit, const char *log) {
    int errors = 0;
    bool is_shown = true, is_in_stub = false;
    for (const char *line = log; *line; line = next_line(line)) {
        place p = read_place(unit, line);
        if (is_error(p)) {
            /* After a first error, the stub's are only its echoes. */
            is_shown = errors == 0 || (errors < MAX_ERRORS && p.file != 0);
            errors++;
            p = find_cause(unit, line);
            is_in_stub = p.file == 0;
        } else if (is_warning(p)) {
            is_shown = false;
        } else if (p.file < 0 && errors == 0 && *line != ' ' && strstr(line, "error") &&
                   strstr(line, "error") < strchrnul(line, '\n')) {
            is_shown = true;
        }
        int length = (int)strcspn(p.rest, "\n");
        if (!is_shown || (p.file < 0 && is_noise(line, length)) || (is_in_stub && !is_error(p)))
            continue;
        write_place(out, unit, p);
        fprintf(out, "%.*s\n", length < MAX_LINE_BYTES ? length : MAX_LINE_BYTES, p.rest);
    }
}

/* The line that tells of a full disk, of no memory or of a killed child. An excerpt or an #error
 * may hold any words, so those do not count. */
static const char *find_system_fault(const kg_unit *unit, const char *log) {
    static const char *const signs[] = {"No space left on device",
                                        "Disk quota exceeded",
                                        "File too large",
                                        "Cannot allocate memory",
                                        "out of memory",
                                        "Memory allocation failure",
                                        "failed due to signal",
                                        "unable to execute command",
                                        "IO failure on output stream",
                                        "Too many open files",
                                        "unable to make temporary file"};
    for (const char *line = log; *line; line = next_line(line))
        for (int i = 0; i < KG_COUNT(signs) && *line != ' '; i++)
            if (memmem(line, strcspn(line, "\n"), signs[i], strlen(signs[i])) &&
                read_place(unit, line).file < 0)
                return line;
    return NULL;
}

kgen_status kg_report_log(const kg_unit *unit, const kg_target *target, const char *log) {
    const char *fault = find_system_fault(unit, log);
    if (fault)
        return kg_fail(KGEN_ERROR_SYSTEM, "the compiler could not finish %s: %.*s", unit->name,
                       (int)strcspn(fault, "\n"), fault);
    char errors[KG_MESSAGE_BYTES] = "";
    FILE *out;
    KG_KEEP(out, fmemopen(errors, sizeof errors - 1, "w"));
    write_errors(out, unit, log);
    fclose(out);
    int length = (int)strlen(errors);
    return kg_fail(KGEN_ERROR_COMPILE, "%s does not compile for %s:\n%.*s", unit->name,
                   target->arch, length ? length - 1 : KG_MESSAGE_BYTES, length ? errors : log);
}
