/* The YAML files of refractiveindex.info (Polyanskiy, Sci. Data 11, 94, 2024), through libyaml.
 * Their DATA is one or two entries, each a table or a formula, with wavelengths in micrometres. */
#include "config/optics.h"
#include "input/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

enum { FORMULAS = 9 };

typedef struct {
    Reader *r;
    const char *path;
    yaml_document_t document;
} Database;

#define REFUSE(d, line, ...)                                                         \
    ((d)->r->status = (d)->r->status == STATUS_OK                                    \
                          ? error_input((d)->r->error, (d)->path, line, __VA_ARGS__) \
                          : (d)->r->status)

/* A term that a file leaves out is zero, even where its denominator is. */
static double term(double force, double denominator)
{
    return force == 0 ? 0 : force / denominator;
}

static double power_series(const double *c, int first, double w)
{
    double sum = 0;
    for (int n = first; n + 1 < MOST_COEFFICIENTS; n += 2)
        sum += c[n] * pow(w, c[n + 1]);
    return sum;
}

/* As the database's "Dispersion formulas" states them, with its C1 as c[0]. */
double database_formula(const OpticalPart *part, double micrometres)
{
    const double *c = part->coefficients, w = micrometres, w2 = w * w;
    double sum = c[0];
    switch (part->formula) {
    case 1: /* Sellmeier's, and the same with the poles squared already */
    case 2:
        for (int n = 1; n + 1 < MOST_COEFFICIENTS; n += 2)
            sum += term(c[n] * w2, w2 - (part->formula == 1 ? c[n + 1] * c[n + 1] : c[n + 1]));
        return sqrt(1 + sum);
    case 3: /* a polynomial */
        return sqrt(sum + power_series(c, 1, w));
    case 4:
        for (int n = 1; n < 9; n += 4)
            sum += term(c[n] * pow(w, c[n + 1]), w2 - pow(c[n + 2], c[n + 3]));
        return sqrt(sum + power_series(c, 9, w));
    case 5: /* Cauchy's */
        return sum + power_series(c, 1, w);
    case 6: /* for gases */
        for (int n = 1; n + 1 < MOST_COEFFICIENTS; n += 2)
            sum += term(c[n], c[n + 1] - 1 / w2);
        return 1 + sum;
    case 7: /* Herzberger's */
        return sum + (c[1] + c[2] / (w2 - 0.028)) / (w2 - 0.028) +
               w2 * (c[3] + w2 * (c[4] + w2 * c[5]));
    case 8: /* of Lorentz and Lorenz */
        sum += term(c[1] * w2, w2 - c[2]) + c[3] * w2;
        return sqrt((1 + 2 * sum) / (1 - sum));
    default:
        return sqrt(sum + term(c[1], w2 - c[2]) +
                    term(c[3] * (w - c[4]), (w - c[4]) * (w - c[4]) + c[5]));
    }
}

static const char *text_of(const yaml_node_t *node)
{
    return node && node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : "";
}

static int line_of(const yaml_node_t *node)
{
    return node ? (int)node->start_mark.line + 1 : 1;
}

static yaml_node_t *find(Database *d, const yaml_node_t *map, const char *key)
{
    if (!map || map->type != YAML_MAPPING_NODE)
        return NULL;
    for (const yaml_node_pair_t *pair = map->data.mapping.pairs.start;
         pair < map->data.mapping.pairs.top; pair++)
        if (strcmp(text_of(yaml_document_get_node(&d->document, pair->key)), key) == 0)
            return yaml_document_get_node(&d->document, pair->value);
    return NULL;
}

/* Reads the numbers on one line. Returns their count, or -1 if it has more or anything else. */
static int read_numbers(const char *at, double *values, int most)
{
    int count = 0;
    for (char *end; *(at += strspn(at, " \t")) && *at != '\n'; at = end) {
        const double value = strtod(at, &end);
        if (end == at || (*end && !isspace((unsigned char)*end)) || !isfinite(value) ||
            count == most)
            return -1;
        values[count++] = value;
    }
    return count;
}

static void read_rows(Database *d, const yaml_node_t *data, OpticalPart *part)
{
    const int columns = 1 + part->has_n + part->has_k;
    const char *at = text_of(data);
    int room = 1;
    for (const char *c = at; *c; c++)
        room += *c == '\n';
    part->rows = reader_allocate(d->r, room, sizeof *part->rows);
    part->lines = reader_allocate(d->r, room, sizeof *part->lines);
    int line = line_of(data) + (*at && data->data.scalar.style == YAML_LITERAL_SCALAR_STYLE);
    for (; *at && d->r->status == STATUS_OK; line++) {
        double row[3] = {0};
        const int count = read_numbers(at, row, columns);
        if (count != 0 && count != columns)
            REFUSE(d, line, "\"%.*s\" is not a row of %d numbers; mend it, or remove it",
                   (int)MIN(strcspn(at, "\n"), 60), at, columns);
        if (count == columns) {
            memcpy(part->rows[part->count],
                   (double[]){row[0], part->has_n ? row[1] : 1, part->has_k ? row[columns - 1] : 0},
                   sizeof row);
            part->lines[part->count++] = line;
        }
        at += strcspn(at, "\n");
        at += *at == '\n';
    }
    if (part->count == 0)
        REFUSE(d, part->line, "this entry has no rows; put them under data: |");
}

static void read_formula(Database *d, const yaml_node_t *entry, OpticalPart *part)
{
    static const int most[FORMULAS + 1] = {0, 17, 17, 17, 17, 11, 11, 6, 4, 6};
    const yaml_node_t *range = find(d, entry, "wavelength_range");
    if (read_numbers(text_of(range ? range : find(d, entry, "range")), part->range, 2) != 2 ||
        part->range[0] <= 0 || part->range[1] < part->range[0])
        REFUSE(d, part->line, "give the formula's range in um, as in wavelength_range: 0.4 1.6");
    if (read_numbers(text_of(find(d, entry, "coefficients")), part->coefficients,
                     most[part->formula]) < 1)
        REFUSE(
            d, part->line,
            "formula %d takes from 1 to %d coefficients; give them on one line, parted by spaces",
            part->formula, most[part->formula]);
}

static void read_entry(Database *d, const yaml_node_t *entry, OpticalPart *part)
{
    const char *type = text_of(find(d, entry, "type"));
    const int table = strncmp(type, "tabulated ", 10) == 0 ? words_find("n k nk", type + 10) : -1;
    part->formula =
        strncmp(type, "formula ", 8) == 0 ? words_find("1 2 3 4 5 6 7 8 9", type + 8) + 1 : 0;
    part->has_n = table != 1;
    part->has_k = table > 0;
    part->line = line_of(entry);
    if (part->formula)
        read_formula(d, entry, part);
    else if (table >= 0)
        read_rows(d, find(d, entry, "data"), part);
    else
        REFUSE(d, part->line,
               "the type \"%.60s\" gives neither n nor k; use a file with tabulated nk, tabulated "
               "n or a formula from 1 to %d",
               type, FORMULAS);
}

static void read_entries(Database *d, OpticalPart parts[2])
{
    const yaml_node_t *data = find(d, yaml_document_get_root_node(&d->document), "DATA");
    const bool listed = data && data->type == YAML_SEQUENCE_NODE;
    const ptrdiff_t count =
        listed ? data->data.sequence.items.top - data->data.sequence.items.start : 0;
    if (count < 1 || count > 2)
        REFUSE(d, line_of(data),
               "expected DATA with one or two entries; use a material's file from "
               "refractiveindex.info");
    for (int n = 0; n < count && d->r->status == STATUS_OK; n++)
        read_entry(d, yaml_document_get_node(&d->document, data->data.sequence.items.start[n]),
                   &parts[n]);
}

void database_read(Reader *r, const char *path, const char *text, OpticalPart parts[2])
{
    Database d = {.r = r, .path = path};
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser)) {
        r->status = error_memory(r->error);
        return;
    }
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, strlen(text));
    if (yaml_parser_load(&parser, &d.document)) {
        read_entries(&d, parts);
        yaml_document_delete(&d.document);
    } else {
        REFUSE(&d, (int)parser.problem_mark.line + 1,
               "this is not YAML: %s; download the file again, or mend it and save it as UTF-8",
               parser.problem ? parser.problem : "it is too large");
    }
    yaml_parser_delete(&parser);
}
