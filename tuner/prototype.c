#include "tuner/prototype.h"

#include <string.h>

#include "tuner/libclang.h"

/* The files are only in memory, under a folder that does not exist. */
#define ROOT "/kgen-in-memory/"
#define MAIN_FILE "/kgen-prototype.cc"

typedef struct {
    const kg_libclang *clang;
    kg_arena *arena;
    const kg_unit *unit;
    kg_cx_cursor kernel;
} reader;

static const char *take_text(const reader *r, kg_cx_string string) {
    const char *text = r->clang->getCString(string);
    text = kg_arena_format(r->arena, "%s", text ? text : "");
    r->clang->disposeString(string);
    return text;
}

static const char *place_of(const reader *r, kg_cx_location location) {
    kg_cx_string name;
    unsigned line;
    r->clang->getPresumedLocation(location, &name, &line, NULL);
    const char *file = take_text(r, name);
    if (file && strncmp(file, ROOT, strlen(ROOT)) == 0)
        return kg_arena_format(r->arena, "%s/%s:%u", r->unit->folder, file + strlen(ROOT), line);
    return file;
}

/* Those of the stub do not count: they are the mismatches that are about to be named. */
static bool has_errors(const reader *r, void *parsed) {
    bool has = false;
    for (unsigned i = 0; i < r->clang->getNumDiagnostics(parsed) && !has; i++) {
        void *diagnostic = r->clang->getDiagnostic(parsed, i);
        if (r->clang->getDiagnosticSeverity(diagnostic) >= KG_CX_ERROR) {
            const char *place = place_of(r, r->clang->getDiagnosticLocation(diagnostic));
            has = !place || !strstr(place, "/" KG_STUB_NAME ":");
        }
        r->clang->disposeDiagnostic(diagnostic);
    }
    return has;
}

/* The main file's first reference to a function is to the kernel. */
static int find_kernel(kg_cx_cursor cursor, kg_cx_cursor parent, void *context) {
    (void)parent;
    reader *r = context;
    if (!r->clang->Location_isFromMainFile(r->clang->getCursorLocation(cursor)))
        return KG_CX_CONTINUE;
    if (cursor.kind == KG_CX_REFERENCE)
        r->kernel = r->clang->getCursorReferenced(cursor);
    return r->kernel.kind == KG_CX_FUNCTION ? KG_CX_BREAK : KG_CX_RECURSE;
}

/* One of kgen::floats, or a pair of them. A user's own template of one is only a struct. */
static bool is_narrow(const char *spelling, const char *name) {
    for (const char *space; (space = strchr(spelling, ' '));) /* const and volatile */
        spelling = space + 1;
    return strstr(spelling, "kgen::floats::") == spelling && strstr(spelling, name);
}

static kgen_status describe_type(const reader *r, kg_cx_type type, kg_parameter *p) {
    const kg_libclang *clang = r->clang;
    p->is_pointer = type.kind == KG_CX_POINTER;
    p->is_grid_constant |= type.kind == KG_CX_REFERENCE_TYPE; /* as ordinary CUDA is rewritten */
    if (p->is_pointer || type.kind == KG_CX_REFERENCE_TYPE)
        type = clang->getPointeeType(type);
    p->is_const = clang->isConstQualifiedType(type);
    while (type.kind == KG_CX_ARRAY)
        type = clang->getArrayElementType(type);
    p->bytes = type.kind >= KG_CX_BOOL ? (int)clang->Type_getSizeOf(type) : 0;

    const char *spelling;
    KG_KEEP(spelling, take_text(r, clang->getTypeSpelling(type)));
    bool is_half = is_narrow(spelling, "::f16");
    bool is_bfloat = is_narrow(spelling, "::bf16");
    if (is_half || is_bfloat)
        p->bytes = 2;
    p->kind = is_bfloat                                                          ? KG_TYPE_BFLOAT
              : is_half || type.kind == KG_CX_FLOAT || type.kind == KG_CX_DOUBLE ? KG_TYPE_FLOAT
              : type.kind < KG_CX_BOOL                                           ? KG_TYPE_OTHER
              : type.kind == KG_CX_BOOL                                          ? KG_TYPE_BOOL
              : type.kind <= KG_CX_LAST_UNSIGNED                                 ? KG_TYPE_UNSIGNED
              : type.kind <= KG_CX_LAST_INTEGER || type.kind == KG_CX_ENUM       ? KG_TYPE_SIGNED
                                                                                 : KG_TYPE_OTHER;
    const char *name = strrchr(spelling, ' ');
    if (!p->is_pointer && strcmp(name ? name + 1 : spelling, "kgen::TensorMap") == 0)
        p->kind = KG_TYPE_TENSOR_MAP;
    return KGEN_OK;
}

static kgen_status describe(reader *r, void *parsed, kg_prototype *prototype) {
    const kg_libclang *clang = r->clang;
    clang->visitChildren(clang->getTranslationUnitCursor(parsed), find_kernel, r);
    if (r->kernel.kind != KG_CX_FUNCTION || has_errors(r, parsed))
        return KGEN_OK;
    prototype->count = clang->Cursor_getNumArguments(r->kernel);
    KG_KEEP(prototype->place, place_of(r, clang->getCursorLocation(r->kernel)));
    KG_NEW(r->arena, prototype->parameters, prototype->count);
    /* In the canonical function type, an array parameter has become a pointer. */
    kg_cx_type function = clang->getCanonicalType(clang->getCursorType(r->kernel));
    for (int i = 0; i < prototype->count; i++) {
        kg_parameter *p = &prototype->parameters[i];
        kg_cx_cursor cursor = clang->Cursor_getArgument(r->kernel, (unsigned)i);
        KG_KEEP(p->name, take_text(r, clang->getCursorSpelling(cursor)));
        KG_KEEP(p->type, take_text(r, clang->getTypeSpelling(clang->getCursorType(cursor))));
        KG_KEEP(p->place, place_of(r, clang->getCursorLocation(cursor)));
        p->is_grid_constant = clang->Cursor_hasAttrs(cursor);
        KG_TRY(describe_type(r, clang->getArgType(function, (unsigned)i), p));
    }
    prototype->is_known = true;
    return KGEN_OK;
}

static kgen_status list_files(kg_arena *arena, const kg_unit *unit, kg_cx_file *files) {
    for (int i = 0; i < unit->file_count; i++) {
        files[i] = (kg_cx_file){NULL, unit->files[i].text.data, unit->files[i].text.size};
        KG_KEEP(files[i].name, kg_arena_format(arena, ROOT "%s", unit->files[i].name));
    }
    const char *text;
    KG_KEEP(text, kg_arena_format(arena, "#include \"" KG_STUB_NAME "\"\nauto kgen_kernel = &%s;\n",
                                  unit->name));
    files[unit->file_count] = (kg_cx_file){MAIN_FILE, text, strlen(text)};
    return KGEN_OK;
}

kgen_status kg_prototype_read(kg_arena *arena, const kg_unit *unit, kg_prototype *prototype) {
    static const char *const flags[] = {"-std=c++17", "-nostdinc", "-w", "-I", ROOT};
    reader r = {.clang = kg_libclang_open(), .arena = arena, .unit = unit};
    *prototype = (kg_prototype){0};
    if (!r.clang)
        return KGEN_OK;
    kg_cx_file *files;
    KG_NEW(arena, files, unit->file_count + 1);
    KG_TRY(list_files(arena, unit, files));

    void *index = r.clang->createIndex(0, 0);
    /* Bodies may hold what only one vendor's compiler knows. */
    void *parsed = r.clang->parseTranslationUnit(index, MAIN_FILE, flags, KG_COUNT(flags), files,
                                                 (unsigned)unit->file_count + 1, KG_CX_SKIP_BODIES);
    kgen_status status = parsed ? describe(&r, parsed, prototype) : KGEN_OK;
    r.clang->disposeTranslationUnit(parsed);
    r.clang->disposeIndex(index);
    r.clang->toggleCrashRecovery(0); /* gives the process its own signal handlers back */
    return status;
}
