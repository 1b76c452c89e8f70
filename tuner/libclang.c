#include "tuner/libclang.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

#include "backend/library.h"

#define SYMBOL(name)                                                                               \
    { "clang_" #name, &clang.name }

static pthread_once_t opened = PTHREAD_ONCE_INIT;
static kg_libclang clang;
static bool is_open;

static void open_libclang(void) {
    const char *const chosen[] = {getenv("KGEN_LIBCLANG"), NULL};
    const char *const usual[] = {"libclang-22.so.22", "libclang-21.so.21", "libclang-20.so.20",
                                 "libclang-19.so.19", "libclang-18.so.18", "libclang-14.so.13",
                                 "libclang.so.13",    "libclang.so",       NULL};
    const kg_symbol symbols[] = {SYMBOL(createIndex),
                                 SYMBOL(disposeIndex),
                                 SYMBOL(toggleCrashRecovery),
                                 SYMBOL(parseTranslationUnit),
                                 SYMBOL(disposeTranslationUnit),
                                 SYMBOL(getNumDiagnostics),
                                 SYMBOL(getDiagnostic),
                                 SYMBOL(getDiagnosticSeverity),
                                 SYMBOL(getDiagnosticLocation),
                                 SYMBOL(disposeDiagnostic),
                                 SYMBOL(getTranslationUnitCursor),
                                 SYMBOL(visitChildren),
                                 SYMBOL(getCursorReferenced),
                                 SYMBOL(getCursorLocation),
                                 SYMBOL(getCursorSpelling),
                                 SYMBOL(getCursorType),
                                 SYMBOL(Cursor_getNumArguments),
                                 SYMBOL(Cursor_getArgument),
                                 SYMBOL(Cursor_hasAttrs),
                                 SYMBOL(Location_isFromMainFile),
                                 SYMBOL(getPresumedLocation),
                                 SYMBOL(getCanonicalType),
                                 SYMBOL(getArgType),
                                 SYMBOL(getPointeeType),
                                 SYMBOL(getArrayElementType),
                                 SYMBOL(getTypeSpelling),
                                 SYMBOL(isConstQualifiedType),
                                 SYMBOL(Type_getSizeOf),
                                 SYMBOL(getCString),
                                 SYMBOL(disposeString),
                                 {0}};
    is_open = kg_library_open("libclang", chosen[0] ? chosen : usual, symbols) == KGEN_OK;
}

const kg_libclang *kg_libclang_open(void) {
    pthread_once(&opened, open_libclang);
    return is_open ? &clang : NULL;
}
