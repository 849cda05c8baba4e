/* Fields are parted by semicolons, tabs, commas or spaces, and may be quoted. A comma that parts
 * nothing is a decimal comma. Titles before the first row, comments and empty rows are skipped. */
#include "config/text.h"
#include "fdtd/core.h"

#include <stdlib.h>
#include <string.h>

enum { LINE_BYTES = 1024 };

/* Counts the numbers in a line, keeping the first `columns`. Returns -1 if a field is no number. */
static int parse_fields(const char *line, const char *separators, double *values, int columns)
{
    int count = 0;
    for (const char *at = line + strspn(line, separators); *at; at += strspn(at, separators)) {
        char field[LINE_BYTES], *end;
        size_t length = 0;
        for (bool quoted = false; *at && (quoted || !strchr(separators, *at)); at++) {
            quoted ^= *at == '"';
            if (*at != '"')
                field[length++] = *at == ',' ? '.' : *at;
        }
        field[length] = '\0';
        if (length == 0)
            continue;
        const double value = strtod(field, &end);
        if (end == field || end[strspn(end, " ")] || at[-1] == ',')
            return -1;
        if (count < columns)
            values[count] = value;
        count++;
    }
    return count;
}

static int parse_row(const char *line, double *values, int columns)
{
    const int count = parse_fields(line, "; \t", values, columns);
    if (count == columns || strchr(line, ';'))
        return count;
    return parse_fields(line, ", \t", values, columns);
}

static Status add_row(Table *table, const char *path, int number, const char *line, int columns,
                      Error *error)
{
    double *row = table->values + (ptrdiff_t)table->rows * columns;
    const int count = parse_row(line, row, columns);
    const char *first = line + strspn(line, " \t\"+-.");
    const bool title = count < 0 && table->rows == 0 && !(*first >= '0' && *first <= '9');
    if (count == 0 || title)
        return STATUS_OK;
    if (count < 0)
        return error_input(error, path, number,
                           "\"%.60s\" is not a row of numbers; remove it, or start it with #",
                           line);
    if (count != columns)
        return error_input(
            error, path, number,
            "this row has %d number%s, not %d; with decimal commas, part the columns "
            "by semicolons",
            count, count == 1 ? "" : "s", columns);
    for (int c = 0; c < columns; c++)
        if (!isfinite(row[c]))
            return error_input(error, path, number, "a number is not finite; remove the row");
    table->lines[table->rows++] = number;
    return STATUS_OK;
}

/* Which would otherwise pass for a comment. */
static bool is_spreadsheet_error(const char *at)
{
    static const char *const errors[] = {"#DIV/0!", "#N/A",  "#NAME?", "#NULL!",
                                         "#NUM!",   "#REF!", "#VALUE!"};
    for (int n = 0; n < COUNT_OF(errors); n++)
        if (strncmp(at, errors[n], strlen(errors[n])) == 0)
            return true;
    return false;
}

Status table_parse(Table *table, const char *path, const char *text, int columns, Error *error)
{
    size_t most = 1;
    for (const char *at = text; *at; at++)
        most += text_line_break(at) == 1;
    *table = (Table){calloc(most * (size_t)columns, sizeof(double)), calloc(most, sizeof(int)), 0};
    if (!table->values || !table->lines)
        return error_memory(error);
    int number = 1;
    for (const char *at = text_after_bom(text); *at; number++) {
        char line[LINE_BYTES] = "";
        const size_t length = strcspn(at, "#%\r\n");
        if (length >= sizeof line)
            return error_input(
                error, path, number,
                "this line is past the limit of %d characters; put one row on a line",
                LINE_BYTES - 1);
        if (is_spreadsheet_error(at + length))
            return error_input(error, path, number,
                               "a cell holds a spreadsheet's error; mend it, or remove the row");
        memcpy(line, at, length);
        TRY(add_row(table, path, number, line, columns, error));
        at += strcspn(at, "\r\n");
        at += text_line_break(at);
    }
    return STATUS_OK;
}

char *table_heading(const char *text)
{
    const char *heading = NULL;
    for (const char *at = text_after_bom(text); *at; at += text_line_break(at)) {
        const char first = at[strspn(at, ",; \t\"+-.")];
        if ((first >= '0' && first <= '9') || is_spreadsheet_error(at + strspn(at, "\"")))
            break;
        heading =
            strchr("\r\n", first) || (heading && strchr("#%", first) && !strchr("#%", *heading))
                ? heading
                : at;
        at += strcspn(at, "\r\n");
    }
    return heading ? strndup(heading, strcspn(heading, "\r\n")) : NULL;
}

void table_destroy(Table *table)
{
    free(table->values);
    free(table->lines);
}
