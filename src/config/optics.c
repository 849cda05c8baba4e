/* From the parts of a material's file, which may give n and k at different wavelengths or n by a
 * formula, to one table. */
#include "config/optics.h"
#include "input/text.h"
#include "materials/target.h"

#include <stdlib.h>
#include <string.h>

#define HERTZ_PER_EV (1.602176634e-19 / 6.62607015e-34)
#define WAVENUMBER (100 * LIGHT_SPEED)
/* A formula is sampled so finely in the logarithm of wavelength, to this factor beyond the band. */
#define FORMULA_SPACING 0.002
#define FORMULA_REACH 4.0
/* In the database, a k that is negative by less than this is zero. */
#define ROUNDED_K 1e-9

/* In metres or, if negative, in hertz. Wavenumbers come first, since their names hold that of a
 * length. */
static const TableUnit units[] = {{"cm-1", -WAVENUMBER},
                                  {"cm^-1", -WAVENUMBER},
                                  {"1/cm", -WAVENUMBER},
                                  {"m", 1},
                                  {"cm", 1e-2},
                                  {"mm", 1e-3},
                                  {"um", 1e-6},
                                  {"\u00b5m", 1e-6},
                                  {"\u03bcm", 1e-6},
                                  {"nm", 1e-9},
                                  {"Hz", -1},
                                  {"MHz", -1e6},
                                  {"GHz", -1e9},
                                  {"THz", -1e12},
                                  {"eV", -HERTZ_PER_EV}};

typedef struct {
    Reader *r;
    Setting *material;
    const char *path;
    bool of_database;
    double shortest, longest; /* of the band, in micrometres */
    OpticalPart parts[2];
} OpticsFile;

#define REFUSE(f, line, ...) \
    ((f)->r->status = error_input((f)->r->error, (f)->path, line, __VA_ARGS__))

static double stated_unit(const OpticsFile *f, double otherwise)
{
    char choices[128] = "", *end = choices;
    for (int n = 0; n < COUNT_OF(units); n++)
        end = stpcpy(stpcpy(end, n ? " " : ""), units[n].name);
    Setting *stated = member(f->material, "units");
    return stated ? units[value_choice(f->r, stated, choices)].size : otherwise;
}

/* Finds the columns of wavelength, n and k; one that is absent is -1. They stand in that order,
 * unless the heading names them. */
static void find_columns(OpticsFile *f, Table *table, int column[3])
{
    int named[3] = {-1, -1, -1};
    for (int c = 0; c < table->columns && f->r->status == STATUS_OK; c++) {
        char *name = table->names[c];
        if (strcasestr(name, "eps") || strstr(name, "\u03b5"))
            REFUSE(f, table->heading_line,
                   "the column \"%s\" looks like a permittivity; give n and k, the parts of its "
                   "square root",
                   name);
        name[strcspn(name, " ([")] = '\0';
        named[words_find("n k", name) + 1] = c;
    }
    /* A first column with no name is then a data frame's index. */
    const bool two = table->columns == 2 || (!table->names[0][0] && named[0] > 0);
    const int known = (named[1] >= 0) + (named[2] >= 0);
    for (int n = 0; n < 3; n++)
        column[n] = named[0] >= 0 && known == 2 - two ? named[n] : n < table->columns ? n : -1;
}

static void take_table(OpticsFile *f, Table *table, double unit, OpticalPart *part)
{
    int column[3];
    find_columns(f, table, column);
    if (table->rows == 0)
        reader_fail(f->r, member(f->material, "file"),
                    "it holds no rows; give wavelength, n and k on each");
    *part = (OpticalPart){.rows = reader_allocate(f->r, table->rows, sizeof *part->rows),
                          .lines = table->lines,
                          .count = table->rows,
                          .line = table->heading_line,
                          .has_n = column[1] >= 0,
                          .has_k = column[2] >= 0};
    table->lines = NULL;
    for (ptrdiff_t n = 0; n < table->rows && part->rows; n++) {
        const double *row = table->values + n * table->columns, at = row[column[0]];
        part->rows[n][0] = at <= 0 ? at : 1e6 * (unit > 0 ? at * unit : LIGHT_SPEED / (at * -unit));
        part->rows[n][1] = part->has_n ? row[column[1]] : 1;
        part->rows[n][2] = part->has_k ? row[column[2]] : 0;
    }
}

/* refractiveindex.info exports n and k as two blocks, each under its own heading. */
static void read_blocks(OpticsFile *f, const char *text)
{
    TableForm form = {3,
                      (const char *[]){"n", "k"},
                      2,
                      INT32_MAX,
                      .last_optional = true,
                      .blocks = true,
                      .units = units,
                      .unit_count = COUNT_OF(units)};
    double unit = f->r->scene->unit;
    for (int n = 0; n < 2 && text && f->r->status == STATUS_OK; n++) {
        Table table = {0};
        f->r->status = table_read(&table, f->path, text, &form, f->r->error);
        unit = stated_unit(f, table.unit < 0 ? unit : units[table.unit].size);
        if (f->r->status == STATUS_OK)
            take_table(f, &table, unit, &f->parts[n]);
        text = table.rest;
        form.blocks = false;
        form.lines_before = table.rest_line - 1;
        table_destroy(&table);
    }
}

static int compare_rows(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static bool is_sound(const double row[3])
{
    return row[0] > 0 && row[1] > 0 && row[2] >= 0;
}

/* The database has rows with a negative n or k. They are an error up to the first sound row on
 * either side of the band, and are left out beyond. */
static void check_rows(OpticsFile *f, OpticalPart *part)
{
    double below = -INFINITY, above = INFINITY;
    for (int n = 0; n < part->count && f->of_database; n++) {
        double *row = part->rows[n];
        row[2] = row[2] > -ROUNDED_K ? fmax(row[2], 0) : row[2];
        below = is_sound(row) && row[0] <= f->shortest ? fmax(below, row[0]) : below;
        above = is_sound(row) && row[0] >= f->longest ? fmin(above, row[0]) : above;
    }
    int kept = 0;
    for (int n = 0; n < part->count && f->r->status == STATUS_OK; n++) {
        const double *row = part->rows[n];
        if (is_sound(row))
            memmove(part->rows[kept++], row, sizeof *part->rows);
        else if (row[0] >= below && row[0] <= above)
            REFUSE(f, part->lines[n],
                   "the columns are wavelength, n and k; the first two must be above zero, and k, "
                   "which is loss, zero or more");
    }
    part->count = kept;
}

/* Rows of the database whose wavelengths are rounded to the same give their mean. */
static void sort_rows(OpticsFile *f, OpticalPart *part)
{
    double(*rows)[3] = part->rows;
    if (f->r->status != STATUS_OK || !rows)
        return;
    qsort(rows, (size_t)part->count, sizeof *rows, compare_rows);
    int kept = 0;
    for (int n = 0, alike = 0; n < part->count; n++) {
        alike = kept > 0 && rows[n][0] == rows[kept - 1][0] ? alike + 1 : 1;
        if (alike > 1 && !f->of_database)
            reader_fail(f->r, member(f->material, "file"), "two rows are at %g um; remove one",
                        rows[n][0]);
        kept += alike == 1;
        for (int c = 0; c < 3; c++)
            rows[kept - 1][c] = alike == 1
                                    ? rows[n][c]
                                    : rows[kept - 1][c] + (rows[n][c] - rows[kept - 1][c]) / alike;
    }
    part->count = kept;
    part->range[0] = rows[0][0];
    part->range[1] = rows[kept - 1][0];
}

static void check_range(const OpticsFile *f, const OpticalPart *part)
{
    if (part->range[0] > f->shortest * (1 + 1e-6) || part->range[1] < f->longest * (1 - 1e-6))
        reader_fail(
            f->r, member(f->material, "file"),
            "%s covers %.4g to %.4g um, and the band is %.4g to %.4g um; narrow the band, or %s",
            part->has_n ? "it" : "its k", part->range[0], part->range[1], f->shortest, f->longest,
            !part->has_n     ? "remove k from the file to have no loss"
            : f->of_database ? "choose other data"
                             : "give the first column's unit, as in units = \"nm\"");
}

/* Gives a formula rows. Beyond the band it may have no real n, and is then left out. */
static void sample_formula(OpticsFile *f, OpticalPart *part)
{
    const double low = fmin(f->shortest, fmax(part->range[0], f->shortest / FORMULA_REACH));
    const double high = fmax(f->longest, fmin(part->range[1], f->longest * FORMULA_REACH));
    const int steps = (int)ceil(log(high / low) / FORMULA_SPACING);
    part->rows = reader_allocate(f->r, steps + 1, sizeof *part->rows);
    for (int n = 0; n <= steps && f->r->status == STATUS_OK; n++) {
        const double at = n < steps ? low * pow(high / low, (double)n / steps) : high;
        const double index = database_formula(part, at), step = exp(FORMULA_SPACING);
        if (isfinite(index) && index > 0)
            memcpy(part->rows[part->count++], (double[]){at, index, 0}, sizeof *part->rows);
        else if (at < f->shortest / step)
            part->count = 0;
        else if (at > f->longest * step)
            break;
        else
            REFUSE(f, part->line, "the formula has no real n at %.4g um; narrow the band", at);
    }
}

static Optics optics_of(const OpticalPart *part)
{
    return (Optics){(const double(*)[3])part->rows, part->count};
}

/* One of n and k, between the rows of the part that gives it. */
static double interpolate(const OpticalPart *part, double micrometres)
{
    const double complex index = optics_index((Optics[]){optics_of(part)}, micrometres);
    return part->has_n ? creal(index) : fmax(cimag(index), 0);
}

/* At the wavelengths of both, as far as both reach. */
static Optics merge(const OpticsFile *f, const OpticalPart *n, OpticalPart *k)
{
    double(*rows)[3] = reader_allocate(f->r, n->count + k->count, sizeof *rows);
    const double low = fmax(n->rows[0][0], k->rows[0][0]);
    const double high = fmin(n->rows[n->count - 1][0], k->rows[k->count - 1][0]);
    /* optics_index would take a crossing of k and the stand-in for n for a plasma edge. */
    for (int j = 0; j < k->count; j++)
        k->rows[j][1] = 1 + k->rows[j][2];
    int count = 0;
    for (int i = 0, j = 0; rows && (i < n->count || j < k->count);) {
        const double of_n = i < n->count ? n->rows[i][0] : INFINITY;
        const double of_k = j < k->count ? k->rows[j][0] : INFINITY, at = fmin(of_n, of_k);
        rows[count][0] = at;
        rows[count][1] = at == of_n ? n->rows[i++][1] : interpolate(n, at);
        rows[count][2] = at == of_k ? k->rows[j++][2] : interpolate(k, at);
        count += at >= fmin(low, high) && at <= fmax(low, high);
    }
    return (Optics){(const double(*)[3])rows, count};
}

static Optics combine(OpticsFile *f)
{
    OpticalPart *parts = f->parts, *n = &parts[!parts[0].has_n], *other = &parts[parts[0].has_n];
    if (!n->has_n)
        REFUSE(f, parts[0].line, "it has k but no n; use a file that has both, or n alone");
    else if (other->has_n || (other->has_k && n->has_k))
        REFUSE(f, parts[1].line, "%s is given a second time here; remove one of the two",
               other->has_n ? "n" : "k");
    for (int p = 0; p < 1 + other->has_k && f->r->status == STATUS_OK; p++) {
        OpticalPart *part = p ? other : n;
        check_rows(f, part);
        sort_rows(f, part);
        check_range(f, part);
        if (part->formula && f->r->status == STATUS_OK)
            sample_formula(f, part);
    }
    if (f->r->status != STATUS_OK)
        return (Optics){0};
    if (other->has_k)
        return merge(f, n, other);
    const Optics whole = optics_of(n);
    n->rows = NULL;
    return whole;
}

Optics read_optics(Reader *r, Setting *material)
{
    char *path, *text = read_file(r, material, "file", &path);
    const char *ending = text ? strrchr(path, '.') : NULL;
    OpticsFile f = {r,
                    material,
                    path,
                    ending && words_find(".yml .yaml", ending) >= 0,
                    .shortest = 1e6 * LIGHT_SPEED / r->scene->band.high,
                    .longest = 1e6 * LIGHT_SPEED / r->scene->band.low};
    if (f.of_database && stated_unit(&f, 1e-6) != 1e-6)
        reader_fail(r, member(material, "units"),
                    "the database's files are always in um; remove this key");
    if (f.of_database && r->status == STATUS_OK)
        database_read(r, path, text, f.parts);
    else
        read_blocks(&f, text);
    const Optics optics = r->status == STATUS_OK ? combine(&f) : (Optics){0};
    for (int n = 0; n < 2; n++) {
        free(f.parts[n].rows);
        free(f.parts[n].lines);
    }
    free(text);
    free(path);
    return optics;
}
