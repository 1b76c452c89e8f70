#include "runtime/store.h"

#include <pthread.h>
#include <stdlib.h>

#include "backend/compiler.h"

enum { MAX_DATABASES = 32 };

struct kgen_store {
    pthread_mutex_t lock;
    kg_db *layers[MAX_DATABASES];
    int count;
    bool has_local; /* then it is layers[0] */
};

const char *kgen_version(void) {
    return KGEN_VERSION;
}

kgen_status kgen_store_open(kgen_store **store) {
    if (!store)
        return kg_invalid("kgen_store_open: store is NULL");
    KG_KEEP(*store, calloc(1, sizeof **store));
    pthread_mutex_init(&(*store)->lock, NULL);
    return KGEN_OK;
}

static kgen_status add_layer(kgen_store *store, kg_arena *arena, const char *path, bool is_local) {
    if (is_local && store->has_local)
        return kg_invalid("the store already has a local database");
    if (store->count == MAX_DATABASES)
        return kg_invalid("a store holds at most %d databases", MAX_DATABASES);
    if (!path)
        KG_TRY(kg_db_default_path(arena, &path));
    kg_db *db;
    KG_TRY(kg_db_open(path, is_local ? KG_DB_WRITE : KG_DB_IMMUTABLE, &db));
    int at = store->count++;
    for (; is_local && at > 0; at--)
        store->layers[at] = store->layers[at - 1];
    store->layers[at] = db;
    store->has_local |= is_local;
    return KGEN_OK;
}

kgen_status kgen_store_add(kgen_store *store, const char *path, kgen_database_role role) {
    if (!store || (role != KGEN_DATABASE_LOCAL && (role != KGEN_DATABASE_SHIPPED || !path)))
        return kg_invalid("kgen_store_add needs a store, a role, and a path unless it is local");
    kg_arena arena = {0};
    pthread_mutex_lock(&store->lock);
    kgen_status status = add_layer(store, &arena, path, role == KGEN_DATABASE_LOCAL);
    pthread_mutex_unlock(&store->lock);
    kg_arena_free(&arena);
    return status;
}

void kgen_store_close(kgen_store *store) {
    if (!store)
        return;
    for (int i = 0; i < store->count; i++)
        kg_db_close(store->layers[i]);
    pthread_mutex_destroy(&store->lock);
    free(store);
}

static kgen_status visit_layers(kgen_store *store, __typeof__(kg_db_each_winner) *list,
                                const kg_record *like, kg_record_visitor *visit, void *context) {
    kgen_status status = KGEN_OK;
    pthread_mutex_lock(&store->lock);
    for (int i = 0; i < store->count && status == KGEN_OK; i++)
        status = list(store->layers[i], like, visit, context);
    pthread_mutex_unlock(&store->lock);
    return status;
}

kgen_status kg_store_each_winner(kgen_store *store, const kg_record *like, kg_record_visitor *visit,
                                 void *context) {
    return visit_layers(store, kg_db_each_winner, like, visit, context);
}

kgen_status kg_store_each_faulty(kgen_store *store, const kg_record *like, kg_record_visitor *visit,
                                 void *context) {
    return visit_layers(store, kg_db_each_faulty, like, visit, context);
}

static kgen_status find_binary(kgen_store *store, kg_arena *arena, const kg_unit *unit,
                               const char *compiler, kg_bytes *binary) {
    kgen_status status = KGEN_OK;
    pthread_mutex_lock(&store->lock);
    for (int i = 0; i < store->count && status == KGEN_OK && !binary->data; i++)
        status = kg_db_find_binary(store->layers[i], arena, unit, compiler, binary);
    pthread_mutex_unlock(&store->lock);
    return status;
}

kgen_status kg_store_binary(kgen_store *store, kg_arena *arena, const kg_unit *unit,
                            const kg_target *target, const char *timed_with, kg_bytes *binary,
                            bool *was_compiled) {
    *binary = (kg_bytes){0};
    if (timed_with && *timed_with)
        KG_TRY(find_binary(store, arena, unit, timed_with, binary));
    if (binary->data)
        return KGEN_OK;

    const kg_compiler *compiler = kg_compiler_for(target);
    const char *identity;
    kgen_status available = compiler->identify(&identity);
    KG_TRY(find_binary(store, arena, unit, available == KGEN_OK ? identity : NULL, binary));
    if (binary->data)
        return KGEN_OK;
    if (available != KGEN_OK)
        return kg_blame(available, "no database has a binary of %s for %s", unit->name,
                        target->arch);

    KG_TRY(compiler->compile(arena, unit, target, binary));
    *was_compiled = true;
    /* A cache that is full or read-only costs time in a later run. It must not fail this one. */
    pthread_mutex_lock(&store->lock);
    if (store->has_local)
        (void)kg_db_add_binary(store->layers[0], unit, target->arch, identity, *binary);
    pthread_mutex_unlock(&store->lock);
    return KGEN_OK;
}
