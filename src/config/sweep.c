/* The section `sweep`: lists and ranges for some params, or the name of a table of them. */
#include "config/sections.h"
#include "input/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_POINTS = 1000000 };

/* Returns its place among the swept. A name in another letter case will do if none is exact. */
static int add_swept(Reader *r, Setting *setting, const char *name)
{
    const Scene *scene = r->scene;
    ParameterSweep *sweep = &r->scene->sweep;
    Suggestion suggestion = {.typed = name};
    int found = -1, alike = 0;
    for (int p = 0; p < scene->parameter_count && alike >= 0; p++) {
        const char *own = scene->parameters[p].name;
        suggestion_offer(&suggestion, own, strlen(own));
        found = strcasecmp(own, name) == 0 ? p : found;
        alike = strcmp(own, name) == 0 ? -1 : alike + (found == p);
    }
    if (found < 0 || alike > 1)
        reader_fail(r, setting, "\"%.80s\" is not in params; %sDefine it there, with any value",
                    name, suggestion.hint);
    for (int n = 0; n < sweep->count; n++)
        if (sweep->parameter[n] == found)
            reader_fail(r, setting, "\"%.80s\" is swept twice; remove one", name);
    if (words_find("complete point format_version swept_params", name) >= 0)
        reader_fail(r, setting, "\"%s\" names a dataset of sweep.h5; rename the param", name);
    if (sweep->count == MOST_SWEPT)
        reader_fail(r, setting, "more than the limit of %d params are swept; sweep fewer",
                    MOST_SWEPT);
    if (r->status != STATUS_OK)
        return -1;
    sweep->parameter[sweep->count] = found;
    return sweep->count++;
}

static void read_values(Reader *r, Setting *setting, int n)
{
    ParameterSweep *sweep = &r->scene->sweep;
    const bool range = config_setting_is_group(setting), listed = config_setting_is_list(setting);
    double first = 0, step = 0, count = listed ? list_length(setting) : 1;
    if (range) {
        read_group(r, setting, "min max points step");
        read_exclusive(r, setting, "points", "step");
        first = read_number(r, setting, "min", ANY_NUMBER, REQUIRED);
        const double span = read_number(r, setting, "max", ANY_NUMBER, REQUIRED) - first;
        step = read_number(r, setting, "step", POSITIVE, 0);
        count = step > 0
                    ? floor(span / step + 1e-9) + 1
                    : (double)value_whole(r, read_required(r, setting, "points"), 1, MOST_POINTS);
        step = step > 0 ? step : span / fmax(count - 1, 1);
    }
    if (count < 1)
        reader_fail(r, setting, "it has no values; list some, or put max above min");
    if (count * (double)sweep->points > MOST_POINTS)
        reader_fail(r, setting, "that makes more than the limit of %d points; use fewer",
                    MOST_POINTS);
    if (r->status != STATUS_OK)
        return;
    sweep->points *= sweep->length[n] = (int64_t)count;
    sweep->values[n] = reader_allocate(r, (int)count, sizeof(double));
    for (int k = 0; k < count && r->status == STATUS_OK; k++) {
        if (!range) {
            sweep->values[n][k] =
                value_number(r, listed ? list_item(setting, k) : setting, ANY_NUMBER);
            continue;
        }
        /* Three steps of 0.1 are meant to be 0.3. */
        char rounded[32];
        snprintf(rounded, sizeof rounded, "%.14g",
                 fabs(first + k * step) < 1e-12 * fabs(step) ? 0 : first + k * step);
        sweep->values[n][k] = strtod(rounded, NULL);
    }
}

static void read_table(Reader *r, Setting *setting, Table *table, const char *path,
                       const char *text)
{
    const Scene *scene = r->scene;
    const char **names = (const char **)reader_allocate(r, scene->parameter_count, sizeof *names);
    for (int p = 0; p < scene->parameter_count && names; p++)
        names[p] = scene->parameters[p].name;
    const TableForm form = {
        .names = names, .name_count = scene->parameter_count, .most_rows = MOST_POINTS};
    if (r->status == STATUS_OK)
        r->status = table_read(table, path, text, &form, r->error);
    free((void *)names);
    if (table->rows == 0)
        reader_fail(r, setting,
                    "the table has no rows of numbers; put one on a line for each point");
    for (int c = 0; c < table->columns && r->status == STATUS_OK; c++) {
        if (!table->names[c][0])
            reader_fail(
                r, setting,
                "a column of the table has no heading; put the params' names on the line "
                "above the numbers, and with decimal commas part the columns by semicolons");
        add_swept(r, setting, table->names[c]);
    }
}

static void read_rows(Reader *r, Setting *setting)
{
    ParameterSweep *sweep = &r->scene->sweep;
    const uint64_t fingerprint = r->scene->fingerprint;
    char *path, *text = read_file(r, config_setting_parent(setting), "sweep", &path);
    Table table = {0};
    /* A single run does not depend on the table. */
    r->scene->fingerprint = fingerprint;
    if (text)
        read_table(r, setting, &table, path, text);
    sweep->by_rows = true;
    sweep->points = table.rows;
    for (int n = 0; n < sweep->count && r->status == STATUS_OK; n++) {
        sweep->length[n] = table.rows;
        sweep->values[n] = reader_allocate(r, table.rows, sizeof(double));
        for (ptrdiff_t row = 0; row < table.rows && sweep->values[n]; row++)
            sweep->values[n][row] = table.values[row * sweep->count + n];
    }
    table_destroy(&table);
    free(text);
    free(path);
}

void read_sweep(Reader *r, Setting *setting)
{
    ParameterSweep *sweep = &r->scene->sweep;
    if (!setting)
        return;
    sweep->points = 1;
    if (config_setting_type(setting) == CONFIG_TYPE_STRING)
        read_rows(r, setting);
    else if (!config_setting_is_group(setting))
        reader_fail(r, setting,
                    "expected lists in braces, as in { r = [10, 11, 12]; }, or a file's name");
    for (int k = 0; k < list_length(setting) && r->status == STATUS_OK; k++) {
        const int n =
            add_swept(r, list_item(setting, k), config_setting_name(list_item(setting, k)));
        if (n >= 0)
            read_values(r, list_item(setting, k), n);
    }
    for (int n = 0; n < sweep->count && r->status == STATUS_OK; n++)
        sweep->fingerprint =
            hash_bytes(hash_text(sweep->fingerprint + sweep->by_rows,
                                 r->scene->parameters[sweep->parameter[n]].name),
                       sweep->values[n], (size_t)sweep->length[n] * sizeof(double));
}
