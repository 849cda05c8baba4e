/* Reads a table of numbers whose format is not stated. Its layout is the separator, and the pattern
 * of which cells are numbers, that most rows agree on. Titles and a heading may stand above the
 * first such row. Columns that are not numbers are labels, and are left out. */
#include "input/row.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* The layout is taken from this many rows, which may have this many patterns between them. */
enum { SAMPLED_ROWS = 2000, PATTERNS = 32 };
#define ANY_SEPARATOR ",; \t"

/* How a table uses points and commas within numbers. In each array, 0 is the point and 1 the
 * comma. */
typedef struct {
    bool semicolons; /* they separate its columns, which suggests decimal commas */
    bool decimal[2]; /* somewhere the mark can only be a decimal one */
    int doubtful[2]; /* the first line where it could also separate thousands, as in 1,200 */
} Marks;

static void marks_note(Marks *marks, const Cell *cell, int line)
{
    static const char digits[] = "0123456789";
    const char *number = cell->text + strspn(cell->text, "+-");
    const bool comma = cell->comma;
    const size_t whole = strspn(number, digits);
    if (number[whole] != '.')
        return;
    const char *fraction = number + whole + 1;
    const bool grouped =
        whole >= 1 && whole <= 3 && *number != '0' && strspn(fraction, digits) == 3 && !fraction[3];
    marks->decimal[comma] |= !grouped;
    if (grouped && !marks->doubtful[comma])
        marks->doubtful[comma] = line;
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

typedef struct {
    const char *separators;
    uint64_t numbers; /* a bit for each column of numbers */
    int cells, weight;
} Layout;

typedef struct {
    Table *table;
    const TableForm *form;
    const char *path, *at; /* `at` is the line that `row` holds */
    int line, room;
    int columns; /* as the form says, less one that is optional and absent */
    Layout layout;
    Marks marks;
    Row row;
    Error *error;
} Parser;

#define REFUSE(p, ...) error_input((p)->error, (p)->path, (p)->line, __VA_ARGS__)

static int count_bits(uint64_t bits)
{
    return __builtin_popcountll(bits);
}

/* How much a row looks like data. */
static int row_weight(const Row *row, int columns)
{
    const int count = count_bits(row->numbers);
    if (count == 0 || row->comment || row->broken)
        return 0;
    return 2 * (count == columns ? 3 : MIN(count, 2)) - (row->words > 0);
}

static Layout try_separators(Row *row, const char *at, const char *separators, int columns)
{
    Layout seen[PATTERNS] = {{0}}, best = {separators, 0, 0, 0};
    for (int sampled = 0; *at && sampled < SAMPLED_ROWS;) {
        at = row_split(row, at, separators);
        sampled += !row->comment && (row->numbers || row->broken);
        const int weight = row_weight(row, columns);
        if (weight == 0)
            continue;
        Layout *own = seen;
        for (Layout *other = seen; other < seen + PATTERNS && own->numbers != row->numbers; other++)
            own = other->numbers == row->numbers || other->weight < own->weight ? other : own;
        if (own->numbers != row->numbers)
            *own = (Layout){separators, row->numbers, row->count, 0};
        own->weight += weight;
        best = own->weight > best.weight ? *own : best;
    }
    return best;
}

/* Commas come last, since they may be decimal marks. */
static Layout find_layout(Row *row, const char *text, int columns)
{
    static const char *const choices[] = {";", "\t", " \t", ","};
    Layout best = {choices[COUNT_OF(choices) - 1], 0, 0, 0};
    for (int n = 0; n < COUNT_OF(choices); n++) {
        const Layout layout = try_separators(row, text, choices[n], columns);
        best = layout.weight > best.weight ? layout : best;
    }
    return best;
}

static bool is_known(const TableForm *form, const Cell *cell)
{
    for (int n = 0; n < form->name_count && cell->kind == CELL_WORD; n++)
        if (strcasecmp(form->names[n], cell->text) == 0)
            return true;
    return false;
}

static int count_known(const Parser *p)
{
    int known = 0;
    for (int c = 0; c < p->row.count; c++)
        known += is_known(p->form, &p->row.cells[c]);
    return known;
}

/* Finds the heading: the line above the numbers that has the most known names, or else the last
 * that has only words. A line with other words too may be a title, and counts for less, as does a
 * comment. */
static const char *find_heading(Parser *p, const char *at, const char *end)
{
    const char *heading = NULL;
    int best = 0;
    for (int line = 1; *at && at != end && line <= SAMPLED_ROWS; line++) {
        const char *own = at;
        at = row_split(&p->row, at, ANY_SEPARATOR);
        const int known = count_known(p);
        if (known == 0 && p->row.numbers && p->row.words == 0 && !p->row.comment)
            break;
        const int merit = known > 0 ? 4 * known + 2 * (known == p->row.count) + !p->row.comment
                                    : p->row.words == p->row.count && !p->row.comment;
        if (p->row.count > 0 && merit >= MAX(best, 1) && (known > 0 || !p->row.numbers)) {
            best = merit;
            heading = own;
        }
    }
    return heading;
}

/* The unit that fills a cell of a line, bare or in brackets, or -1. With `shortest` above one, a
 * lone letter is taken for a column's name. */
static int unit_in_cells(const Parser *p, const char *line, size_t shortest)
{
    char bare[ROW_BYTES];
    Row row;
    snprintf(bare, sizeof bare, "%.*s", (int)MIN(strcspn(line, "\r\n"), ROW_BYTES - 1), line);
    for (char *bracket = bare; (bracket = strpbrk(bracket, "()[]"));)
        *bracket = ' ';
    row_split(&row, bare, p->layout.separators);
    for (int c = 0; c < row.count && row.count <= p->layout.cells; c++)
        for (int n = 0; n < p->form->unit_count; n++)
            if (strlen(row.cells[c].text) >= shortest &&
                strcasecmp(row.cells[c].text, p->form->units[n].name) == 0)
                return n;
    return -1;
}

/* As in "wl (nm)", "t_ns" or "eV". A unit of one letter counts last, since it may be
 * part of another column's, such as V/s. */
static int unit_in_heading(const Parser *p, const char *heading)
{
    const char *end = heading + strcspn(heading, "\r\n");
    int found = -1;
    for (const char *at = heading; at + 1 < end; at++)
        for (int n = 0; n < p->form->unit_count; n++) {
            const char *name = p->form->units[n].name;
            const size_t length = strlen(name);
            /* A lone letter may be a column's name. */
            if (!strchr(length > 1 ? "([_/ " : "([_/", *at) ||
                strncasecmp(at + 1, name, length) != 0 || isalnum((unsigned char)at[1 + length]))
                continue;
            if (length > 1)
                return n;
            found = found < 0 ? n : found;
        }
    return found >= 0 ? found : unit_in_cells(p, heading, 2);
}

/* What was taken for the heading may be a row of units, with the names above it. */
static const char *heading_above_units(Parser *p, const char *text, const char *heading)
{
    if (!heading || unit_in_cells(p, heading, 1) < 0)
        return heading;
    row_split(&p->row, heading, ANY_SEPARATOR);
    const char *above = count_known(p) == 0 ? find_heading(p, text, heading) : NULL;
    if (above)
        row_split(&p->row, above, p->layout.separators);
    return above && p->row.count == p->layout.cells ? above : heading;
}

static Status refuse_row(const Parser *p)
{
    const int count = count_bits(p->row.numbers), wanted = p->table->columns;
    if (p->row.broken || (p->row.words > 0 && count < wanted))
        return REFUSE(p,
                      "\"%.*s\" is not a row of numbers; write them with no units or thousands "
                      "separators, or start the line with #",
                      (int)MIN(strcspn(p->at, "\r\n"), 60), p->at);
    if (count != wanted)
        return REFUSE(p, "this row has %d number%s, not %d; %s", count, count == 1 ? "" : "s",
                      wanted,
                      count < wanted ? "fill its empty cells, or remove it"
                                     : "remove other columns, and with decimal commas part the "
                                       "columns by semicolons");
    return REFUSE(p, "this row has its numbers in other columns than the rest; line them up");
}

/* Names the columns. A first column with no name is left out, since it is a data frame's index. */
static Status read_heading(Parser *p, const char *heading)
{
    Row *row = &p->row;
    Layout *layout = &p->layout;
    const int last = 63 - __builtin_clzll(layout->numbers);
    row_split(row, heading, layout->separators);
    if (row->count <= last)
        row_split(row, heading, ANY_SEPARATOR);
    if (row->count > last && last > 0 && row->cells[0].kind == CELL_EMPTY &&
        count_bits(layout->numbers) > MAX(p->columns, 1))
        layout->numbers &= ~1ULL;
    for (int c = 0, column = 0; c < row->count; c++) {
        const char *name = row->cells[c].text;
        if (layout->numbers >> c & 1)
            snprintf(p->table->names[column++], NAME_BYTES, "%s", name);
        else if (is_known(p->form, &row->cells[c]) && !(row->comment && row->count > layout->cells))
            return REFUSE(p, "the column \"%s\" has no number in most rows; fill it, or remove it",
                          name);
    }
    p->table->heading_line = p->line;
    p->table->heading = heading;
    return STATUS_OK;
}

static Status add_row(Parser *p)
{
    Table *table = p->table;
    if (table->rows == p->form->most_rows)
        return REFUSE(p, "the table is past the limit of %d rows; shorten it", table->rows);
    if (table->rows == p->room) {
        p->room = 2 * p->room + 64;
        double *values = realloc(table->values, (size_t)p->room * table->columns * sizeof *values);
        table->values = values ? values : table->values;
        int *lines = realloc(table->lines, (size_t)p->room * sizeof *lines);
        table->lines = lines ? lines : table->lines;
        if (!values || !lines)
            return error_memory(p->error);
    }
    double *to = table->values + (ptrdiff_t)table->rows * table->columns;
    for (int c = 0; c < p->row.count; c++) {
        if (!(p->layout.numbers >> c & 1))
            continue;
        if (!isfinite(*to++ = p->row.cells[c].value))
            return REFUSE(p, "a number is not finite; remove the row");
        marks_note(&p->marks, &p->row.cells[c], p->line);
    }
    p->marks.semicolons |= p->layout.separators[0] == ';' && p->row.count > 1;
    table->lines[table->rows++] = p->line;
    return STATUS_OK;
}

/* Whether a line between the heading and the first valid row was meant as data, and so must be
 * refused instead of skipped. */
static bool is_damaged_row(const Parser *p)
{
    const Row *row = &p->row;
    return (p->table->heading_line > 0 && p->form->columns == 0) ||
           row->cells[0].kind >= CELL_NUMBER ||
           (row->count == p->layout.cells && row->numbers &&
            2 * count_bits(row->numbers) >= p->table->columns);
}

static Status read_lines(Parser *p, const char *text, const char *heading)
{
    Table *table = p->table;
    const uint64_t pattern = p->layout.numbers;
    for (const char *next = text; *next; p->line++) {
        next = row_split(&p->row, p->at = next, p->layout.separators);
        const Row *row = &p->row;
        if (row->faulty)
            return REFUSE(p, "a cell holds a spreadsheet's error; mend it, or remove the row");
        if (row->too_long && !row->comment)
            return REFUSE(p,
                          "this line is past the limit of %d characters or %d columns; put one "
                          "row on a line",
                          ROW_BYTES, MOST_COLUMNS);
        const bool sound = pattern && row->numbers == pattern && !row->broken;
        if (heading && p->at == heading && pattern && table->rows == 0 &&
            (!sound || row->comment)) {
            TRY(read_heading(p, heading));
            table->columns = p->columns ? p->columns : count_bits(p->layout.numbers);
        } else if (table->heading && table->rows == 0 && table->unit < 0 && !sound &&
                   (!row->comment || p->line == table->heading_line + 1) &&
                   unit_in_cells(p, p->at, 1) >= 0) {
            table->unit = unit_in_cells(p, p->at, 1);
        } else if (row->comment || row->count == 0) {
            continue;
        } else if (sound && count_bits(p->layout.numbers) == table->columns) {
            TRY(add_row(p));
        } else if (p->form->blocks && table->rows > 0 && !row->numbers && count_known(p) > 0) {
            table->rest = p->at;
            table->rest_line = p->line;
            break;
        } else if (sound || table->rows > 0 ||
                   (!(heading && p->at <= heading) && is_damaged_row(p))) {
            return refuse_row(p);
        }
    }
    return STATUS_OK;
}

Status table_read(Table *table, const char *path, const char *text, const TableForm *form,
                  Error *error)
{
    Parser p = {
        .table = table, .form = form, .path = path, .line = 1 + form->lines_before, .error = error};
    text = text_after_bom(text);
    const char *heading = find_heading(&p, text, NULL);
    if (heading)
        row_split(&p.row, heading, ANY_SEPARATOR);
    /* If the heading has one name there is one column, so 2,5 is one number. */
    p.layout =
        find_layout(&p.row, text, form->columns ? form->columns : heading && p.row.count == 1);
    p.columns =
        form->columns - (form->last_optional && count_bits(p.layout.numbers) == form->columns - 1);
    *table = (Table){.columns = p.columns ? p.columns : count_bits(p.layout.numbers), .unit = -1};
    heading = heading_above_units(&p, text, heading);
    TRY(read_lines(&p, text, heading));
    if (table->unit < 0 && table->heading)
        table->unit = unit_in_heading(&p, table->heading);
    p.line = marks_ambiguous_line(&p.marks);
    return p.line ? REFUSE(&p, "a number like 1,200 or 1.200 could be in thousands or have "
                               "decimals; remove thousands separators, or end such decimals with "
                               "one more 0")
                  : STATUS_OK;
}

/* As in "t", "Time (s)" and "t_ns". */
static bool names_time(const char *name)
{
    return strncasecmp(name, "time", 4) == 0 ||
           (tolower((unsigned char)name[0]) == 't' && strchr(" _([/", name[1]));
}

Status table_read_signal(Table *table, const char *path, const char *text, Error *error)
{
    /* By how many make a second, since those are exact. */
    static const TableUnit units[] = {
        {"ms", 1e3},   {"us", 1e6},   {"\u00b5s", 1e6}, {"\u03bcs", 1e6},
        {"ns", 1e9},   {"ps", 1e12},  {"fs", 1e15},     {"msec", 1e3},
        {"usec", 1e6}, {"nsec", 1e9}, {"psec", 1e12},   {"fsec", 1e15},
        {"sec", 1},    {"second", 1}, {"seconds", 1},   {"s", 1}};
    const TableForm form = {
        .columns = 2, .most_rows = INT32_MAX, .units = units, .unit_count = COUNT_OF(units)};
    TRY(table_read(table, path, text, &form, error));
    const bool swapped = names_time(table->names[1]) && !names_time(table->names[0]);
    for (ptrdiff_t n = 0; n < table->rows; n++) {
        double *row = table->values + 2 * n;
        const double time = row[swapped], value = row[!swapped];
        row[0] = time / (table->unit < 0 ? 1 : units[table->unit].size);
        row[1] = value;
    }
    return STATUS_OK;
}

void table_destroy(Table *table)
{
    free(table->values);
    free(table->lines);
}
