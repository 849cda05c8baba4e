/* Fields are parted by semicolons, tabs, commas or spaces, and may be quoted. A comma that parts
 * nothing is a decimal comma. Titles before the first row, comments and empty rows are skipped. */
#include "config/text.h"
#include "fdtd/core.h"

#include <stdlib.h>
#include <string.h>

enum { LINE_BYTES = 1024 };

/* How a table uses points and commas within numbers. Each array is by whether it is the comma. */
typedef struct {
    int line;        /* being read */
    bool semicolons; /* part its columns, which suggests decimal commas */
    bool decimal[2]; /* somewhere the mark can only be a decimal one */
    int doubtful[2]; /* the first line where it could also part thousands, as in 1,200 */
} Marks;

static void marks_note(Marks *marks, const char *number, bool comma)
{
    static const char digits[] = "0123456789";
    number += strspn(number, " +-");
    const size_t whole = strspn(number, digits);
    if (number[whole] != '.')
        return;
    const char *fraction = number + whole + 1;
    const bool grouped = whole >= 1 && whole <= 3 && *number != '0' &&
                         strspn(fraction, digits) == 3 && strchr(" ", fraction[3]);
    marks->decimal[comma] |= !grouped;
    if (grouped && !marks->doubtful[comma])
        marks->doubtful[comma] = marks->line;
}

/* The line of a number like 1,200 that the rest of the table does not settle, or else 0. */
static int marks_ambiguous_line(const Marks *marks)
{
    const bool usual = marks->semicolons, other = !usual;
    if (marks->doubtful[other] &&
        (!marks->decimal[other] || marks->decimal[usual] || marks->doubtful[usual]))
        return marks->doubtful[other];
    return marks->decimal[other] ? marks->doubtful[usual] : 0;
}

/* Counts the numbers in a line, keeping the first `columns`. Returns -1 if a field is no number. */
static int parse_fields(const char *line, const char *separators, double *values, int columns,
                        Marks *marks)
{
    int count = 0;
    for (const char *at = line + strspn(line, separators); *at; at += strspn(at, separators)) {
        char field[LINE_BYTES], *end;
        size_t length = 0;
        bool comma = false;
        for (bool quoted = false; *at && (quoted || !strchr(separators, *at)); at++) {
            quoted ^= *at == '"';
            comma |= *at == ',';
            if (*at != '"')
                field[length++] = *at == ',' ? '.' : *at;
        }
        field[length] = '\0';
        if (length == 0)
            continue;
        const double value = strtod(field, &end);
        if (end == field || end[strspn(end, " ")] || at[-1] == ',')
            return -1;
        marks_note(marks, field, comma);
        if (count < columns)
            values[count] = value;
        count++;
    }
    return count;
}

static int parse_row(const char *line, double *values, int columns, Marks *marks)
{
    Marks seen = *marks;
    const bool semicolons = strchr(line, ';');
    int count = parse_fields(line, "; \t", values, columns, &seen);
    if (count != columns && !semicolons) {
        seen = *marks;
        count = parse_fields(line, ", \t", values, columns, &seen);
    }
    seen.semicolons |= semicolons;
    if (count == columns)
        *marks = seen;
    return count;
}

static Status add_row(Table *table, const char *path, Marks *marks, const char *line, int columns,
                      Error *error)
{
    double *row = table->values + (ptrdiff_t)table->rows * columns;
    const int number = marks->line, count = parse_row(line, row, columns, marks);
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
    Marks marks = {.line = 1};
    for (const char *at = text_after_bom(text); *at; marks.line++) {
        char line[LINE_BYTES] = "";
        const size_t length = strcspn(at, "#%\r\n");
        if (length >= sizeof line)
            return error_input(
                error, path, marks.line,
                "this line is past the limit of %d characters; put one row on a line",
                LINE_BYTES - 1);
        if (is_spreadsheet_error(at + length))
            return error_input(error, path, marks.line,
                               "a cell holds a spreadsheet's error; mend it, or remove the row");
        memcpy(line, at, length);
        TRY(add_row(table, path, &marks, line, columns, error));
        at += strcspn(at, "\r\n");
        at += text_line_break(at);
    }
    const int ambiguous = marks_ambiguous_line(&marks);
    if (ambiguous)
        return error_input(error, path, ambiguous,
                           "a number like 1,200 or 1.200 could be in thousands or have decimals; "
                           "remove thousands separators, or end such decimals with one more 0");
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
