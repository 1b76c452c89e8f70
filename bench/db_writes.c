/* How long a write to one database takes, waiting included, while other processes write too.
 *
 *     db_writes NEW_FILE PROCESSES PAUSE_MS
 *
 * Each process pauses, as if to compile, then stores a binary and a trial, many times over. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/random.h"
#include "db/db.h"

enum { ROUNDS = 50, BINARY_BYTES = 64 << 10, MOST_PROCESSES = 256 };

typedef struct {
    double binary[MOST_PROCESSES * ROUNDS], trial[MOST_PROCESSES * ROUNDS];
} durations;

static kgen_status write_rounds(const char *path, int process, int pause_ms, durations *seconds) {
    static const char code[BINARY_BYTES];
    static const kg_record trial = {"bench",
                                    "hash",
                                    "{}",
                                    "{}",
                                    "{}",
                                    "arch",
                                    "model",
                                    "compiler",
                                    .evidence = "measured",
                                    .verified = "device",
                                    .time.median_us = 1};
    kg_db *db;
    uint64_t random = (uint64_t)process;
    KG_TRY(kg_db_open(path, KG_DB_WRITE, &db));
    for (int at = process * ROUNDS; at < (process + 1) * ROUNDS; at++) {
        usleep((useconds_t)kg_random_below(&random, 2000 * pause_ms));
        kg_unit unit = {.entry = "run"};
        kg_hash_add(&unit.hash, &at, sizeof at);
        double start = kg_now();
        KG_TRY(kg_db_add_binary(db, &unit, "arch", "compiler", (kg_bytes){code, sizeof code}));
        seconds->binary[at] = kg_now() - start;
        KG_TRY(kg_db_add_trial(db, &trial));
        seconds->trial[at] = kg_now() - start - seconds->binary[at];
    }
    kg_db_close(db);
    return KGEN_OK;
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void print_quantiles(const char *name, double *seconds, int count) {
    qsort(seconds, (size_t)count, sizeof *seconds, compare);
    printf("%-7s median %.1f ms, 99th percentile %.1f ms, longest %.1f ms\n", name,
           seconds[count / 2] * 1e3, seconds[count * 99 / 100] * 1e3, seconds[count - 1] * 1e3);
}

int main(int argc, char **argv) {
    int processes = argc == 4 ? (int)strtol(argv[2], NULL, 10) : 0, failures = 0;
    durations *seconds =
        mmap(NULL, sizeof *seconds, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (processes < 1 || processes > MOST_PROCESSES || access(argv[1], F_OK) == 0 ||
        seconds == MAP_FAILED) {
        fputs("Usage: db_writes NEW_FILE PROCESSES PAUSE_MS\n", stderr);
        return 2;
    }
    double start = kg_now();
    for (int i = 0; i < processes; i++)
        if (fork() == 0)
            _exit((int)write_rounds(argv[1], i, (int)strtol(argv[3], NULL, 10), seconds));
    for (int ending; wait(&ending) > 0;)
        failures += ending != 0;
    printf("%.0f writes a second; %d processes failed\n",
           2.0 * processes * ROUNDS / (kg_now() - start), failures);
    print_quantiles("binary:", seconds->binary, processes * ROUNDS);
    print_quantiles("trial:", seconds->trial, processes * ROUNDS);
    return failures > 0;
}
