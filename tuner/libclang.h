/* The part of libclang's C API that kgen uses. It is stable, so no header of Clang's is needed. */
#pragma once

#include "base/status.h"

typedef struct {
    int kind, extra;
    const void *data[3];
} kg_cx_cursor;

typedef struct {
    int kind;
    void *data[2];
} kg_cx_type;

typedef struct {
    const void *data;
    unsigned flags;
} kg_cx_string;

typedef struct {
    const void *data[2];
    unsigned offset;
} kg_cx_location;

typedef struct {
    const char *name, *text;
    unsigned long size;
} kg_cx_file;

typedef int kg_cx_visitor(kg_cx_cursor cursor, kg_cx_cursor parent, void *context);

enum { KG_CX_BREAK, KG_CX_CONTINUE, KG_CX_RECURSE };
enum { KG_CX_FUNCTION = 8, KG_CX_REFERENCE = 101 };
enum { KG_CX_SKIP_BODIES = 0x40, KG_CX_ERROR = 3 };

enum {
    KG_CX_BOOL = 3,
    KG_CX_LAST_UNSIGNED = 12,
    KG_CX_LAST_INTEGER = 20,
    KG_CX_FLOAT = 21,
    KG_CX_DOUBLE = 22,
    KG_CX_POINTER = 101,
    KG_CX_REFERENCE_TYPE = 103,
    KG_CX_ENUM = 106,
    KG_CX_ARRAY = 112
};

typedef struct {
    void *(*createIndex)(int exclude_from_pch, int print_diagnostics);
    void (*disposeIndex)(void *index);
    void (*toggleCrashRecovery)(unsigned is_on);
    void *(*parseTranslationUnit)(void *index, const char *file, const char *const *flags,
                                  int flag_count, kg_cx_file *files, unsigned file_count,
                                  unsigned options);
    void (*disposeTranslationUnit)(void *unit);
    unsigned (*getNumDiagnostics)(void *unit);
    void *(*getDiagnostic)(void *unit, unsigned index);
    int (*getDiagnosticSeverity)(void *diagnostic);
    kg_cx_location (*getDiagnosticLocation)(void *diagnostic);
    void (*disposeDiagnostic)(void *diagnostic);
    kg_cx_cursor (*getTranslationUnitCursor)(void *unit);
    unsigned (*visitChildren)(kg_cx_cursor parent, kg_cx_visitor *visit, void *context);
    kg_cx_cursor (*getCursorReferenced)(kg_cx_cursor);
    kg_cx_location (*getCursorLocation)(kg_cx_cursor);
    kg_cx_string (*getCursorSpelling)(kg_cx_cursor);
    kg_cx_type (*getCursorType)(kg_cx_cursor);
    int (*Cursor_getNumArguments)(kg_cx_cursor);
    kg_cx_cursor (*Cursor_getArgument)(kg_cx_cursor, unsigned index);
    unsigned (*Cursor_hasAttrs)(kg_cx_cursor);
    int (*Location_isFromMainFile)(kg_cx_location);
    void (*getPresumedLocation)(kg_cx_location, kg_cx_string *file, unsigned *line,
                                unsigned *column);
    kg_cx_type (*getCanonicalType)(kg_cx_type);
    kg_cx_type (*getArgType)(kg_cx_type function, unsigned index);
    kg_cx_type (*getPointeeType)(kg_cx_type);
    kg_cx_type (*getArrayElementType)(kg_cx_type);
    kg_cx_string (*getTypeSpelling)(kg_cx_type);
    unsigned (*isConstQualifiedType)(kg_cx_type);
    long long (*Type_getSizeOf)(kg_cx_type);
    const char *(*getCString)(kg_cx_string);
    void (*disposeString)(kg_cx_string);
} kg_libclang;

/* Opens it on first use. NULL if it is not installed. */
const kg_libclang *kg_libclang_open(void);
