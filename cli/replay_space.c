#include "cli/replay_space.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/csv.h"
#include "gen/document.h"

typedef struct {
    kg_point point;
    double time_us;
    int line;
} measured_row;

typedef struct {
    kg_arena *arena;
    cli_replay_space *space;
    int columns[KG_MAX_PARAMS], time_column;
    double us_in_unit;
    measured_row *rows;
    int row_count;
} reading;

/* 0 unless the name is a time's. */
static double us_in_unit_of(const char *name) {
    return strcasecmp(name, "time_ms") == 0 ? 1000 : strcasecmp(name, "time_us") == 0;
}

static kgen_status check_header(const cli_csv_row *row, void *context) {
    (void)context;
    for (int i = 0; i < row->count; i++)
        if (us_in_unit_of(row->cells[i]) > 0)
            return KGEN_OK;
    return kg_invalid("the header has no column time_ms or time_us");
}

static kgen_status add_param(reading *r, const char *name, int column) {
    int count = r->space->domain.axis_count;
    for (int p = 0; p < count; p++)
        if (strcasecmp(r->space->params[p].name, name) == 0)
            return kg_invalid("two columns are named '%s'", name);
    if (count == KG_MAX_PARAMS)
        return kg_invalid("a space has at most %d params", KG_MAX_PARAMS);
    KG_KEEP(r->space->params[count].name, kg_arena_text(r->arena, name, strlen(name)));
    r->columns[r->space->domain.axis_count++] = column;
    return KGEN_OK;
}

/* A column with no name, such as a data frame's index, is no param. */
static kgen_status take_header(const cli_csv_row *row, void *context) {
    reading *r = context;
    for (int i = 0; i < row->count; i++) {
        const char *name = row->cells[i];
        if (us_in_unit_of(name) > 0) {
            if (r->us_in_unit > 0)
                return kg_invalid("two columns are times");
            r->us_in_unit = us_in_unit_of(name);
            r->time_column = i;
        } else if (*name) {
            KG_TRY(add_param(r, name, i));
        }
    }
    return r->space->domain.axis_count > 0 ? KGEN_OK : kg_invalid("no column is a param");
}

static kgen_status take_value(reading *r, int p, const char *text, uint8_t *choice) {
    cli_replay_param *param = &r->space->params[p];
    int *count = &r->space->domain.axes[p].count, at = 0;
    double number;
    if (!*text)
        return kg_invalid("%s has no value", param->name);
    if (!kg_parse_real(text, &number))
        number = NAN;
    while (at < *count &&
           (isnan(number) ? strcasecmp(param->texts[at], text) != 0 : param->numbers[at] != number))
        at++;
    if (at == KG_MAX_VALUES)
        return kg_invalid("%s has more than %d values", param->name, KG_MAX_VALUES);
    if (at == *count) {
        KG_KEEP(param->texts[at], kg_arena_text(r->arena, text, strlen(text)));
        param->numbers[(*count)++] = number;
    }
    *choice = (uint8_t)at;
    return KGEN_OK;
}

static kgen_status take_row(const cli_csv_row *row, void *context) {
    reading *r = context;
    if (r->row_count == CLI_REPLAY_MAX_ROWS)
        return kg_invalid("a space has at most %d rows", CLI_REPLAY_MAX_ROWS);
    measured_row *out = &r->rows[r->row_count++];
    out->line = row->line;
    for (int p = 0; p < r->space->domain.axis_count; p++)
        KG_TRY(take_value(r, p, row->cells[r->columns[p]], &out->point.choice[p]));
    const char *text = row->cells[r->time_column];
    double time = INFINITY;
    if (*text && !(kg_parse_real(text, &time) && time > 0 && isfinite(time * r->us_in_unit)))
        return kg_invalid("the time '%s' is not a number above 0, nor empty for a failure", text);
    out->time_us = time * r->us_in_unit;
    return KGEN_OK;
}

/* Numbers in their order, then words in theirs. */
static bool comes_before(const cli_replay_param *param, int a, int b) {
    if (isnan(param->numbers[a]))
        return isnan(param->numbers[b]) && strcasecmp(param->texts[a], param->texts[b]) < 0;
    return isnan(param->numbers[b]) || param->numbers[a] < param->numbers[b];
}

static void sort_values(reading *r, int p) {
    cli_replay_param *param = &r->space->params[p], unsorted = *param;
    kg_axis *axis = &r->space->domain.axes[p];
    uint8_t places[KG_MAX_VALUES] = {0};
    for (int i = 0; i < axis->count; i++) {
        for (int other = 0; other < axis->count; other++)
            places[i] += comes_before(&unsorted, other, i);
        param->texts[places[i]] = unsorted.texts[i];
        param->numbers[places[i]] = unsorted.numbers[i];
    }
    for (measured_row *row = r->rows; row < r->rows + r->row_count; row++)
        row->point.choice[p] = places[row->point.choice[p]];
    axis->values = isnan(param->numbers[axis->count - 1]) ? NULL : param->numbers;
    if (!axis->values && !isnan(param->numbers[0]))
        fprintf(stderr, "%s has the word '%s' among numbers, so its values count as unordered\n",
                param->name, param->texts[axis->count - 1]);
}

static int compare_points(const void *a, const void *b) {
    return memcmp(a, b, sizeof(kg_point));
}

static int compare_rows(const void *a, const void *b) {
    const measured_row *x = a, *y = b;
    int order = compare_points(&x->point, &y->point);
    return order ? order : x->line - y->line;
}

static kgen_status list_rows(reading *r, const char *path) {
    kg_space *listed = &r->space->domain.listed;
    for (int p = 0; p < r->space->domain.axis_count; p++)
        sort_values(r, p);
    qsort(r->rows, (size_t)r->row_count, sizeof *r->rows, compare_rows);
    *listed = (kg_space){.count = r->row_count, .is_whole = true};
    KG_NEW(r->arena, listed->points, r->row_count);
    KG_NEW(r->arena, r->space->times_us, r->row_count);
    for (int i = 0; i < r->row_count; i++) {
        const measured_row *row = &r->rows[i];
        if (i > 0 && compare_points(&row[-1].point, &row->point) == 0)
            return kg_invalid("%s:%d: line %d has the same params", path, row->line, row[-1].line);
        listed->points[i] = row->point;
        r->space->times_us[i] = row->time_us;
    }
    return KGEN_OK;
}

kgen_status cli_replay_space_read(kg_arena *arena, const char *path, cli_replay_space **space) {
    reading r = {.arena = arena};
    KG_NEW(arena, r.space, 1);
    KG_NEW(arena, r.rows, CLI_REPLAY_MAX_ROWS); /* pages that no row reaches cost nothing */
    KG_TRY(cli_csv_read(path, &(cli_csv_visitor){check_header, take_header, take_row, &r}));
    *space = r.space;
    return r.row_count > 0 ? list_rows(&r, path) : kg_invalid("%s has no rows", path);
}

double cli_replay_time(const cli_replay_space *space, const kg_point *point) {
    const kg_space *listed = &space->domain.listed;
    const kg_point *found =
        bsearch(point, listed->points, (size_t)listed->count, sizeof *point, compare_points);
    return space->times_us[found - listed->points];
}
