#include "input/reader.h"
#include "input/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Far past any real length, and far enough from overflow to be squared in cells. */
#define MOST_METRES 1e30

int setting_line(Setting *setting)
{
    while (setting && config_setting_source_line(setting) == 0)
        setting = config_setting_parent(setting);
    return setting ? (int)config_setting_source_line(setting) : 0;
}

static void setting_path(Setting *setting, char *path, size_t size)
{
    char inner[256];
    path[0] = '\0';
    for (; setting && config_setting_parent(setting); setting = config_setting_parent(setting)) {
        snprintf(inner, sizeof inner, "%s%.180s", path[0] && path[0] != '[' ? "." : "", path);
        if (config_setting_name(setting))
            snprintf(path, size, "%.64s%.190s", config_setting_name(setting), inner);
        else
            snprintf(path, size, "[%d]%.190s", config_setting_index(setting), inner);
    }
}

void reader_fail(Reader *r, Setting *setting, const char *format, ...)
{
    if (r->status != STATUS_OK)
        return;
    char path[256], message[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    setting_path(setting, path, sizeof path);
    const bool overridden = path[0] && config_setting_source_line(setting) == 0;
    r->status =
        error_input(r->error, r->scene->path, overridden ? 0 : MAX(setting_line(setting), 1),
                    "%s%s%s%s", overridden ? "--set " : "", path, path[0] ? ": " : "", message);
}

void *reader_allocate(Reader *r, int count, size_t size)
{
    void *memory = calloc((size_t)count + 1, size);
    if (!memory && r->status == STATUS_OK)
        r->status = error_memory(r->error);
    return memory;
}

Setting *member(Setting *group, const char *key)
{
    for (int n = 0; n < list_length(group) && config_setting_is_group(group); n++)
        if (strcasecmp(config_setting_name(list_item(group, n)), key) == 0)
            return list_item(group, n);
    return NULL;
}

int list_length(Setting *list)
{
    return list ? config_setting_length(list) : 0;
}

Setting *list_item(Setting *list, int index)
{
    return config_setting_get_elem(list, (unsigned)index);
}

static const char *next_word(const char *words)
{
    words += strcspn(words, " ");
    return words + strspn(words, " ");
}

int words_find(const char *words, const char *word)
{
    for (int n = 0; *words; words = next_word(words), n++)
        if (strcspn(words, " ") == strlen(word) && strncasecmp(words, word, strlen(word)) == 0)
            return n;
    return -1;
}

/* The number of edits that turn one word into the other, in any letter case. A swap of two
 * neighbouring letters counts as one. */
static int edit_distance(const char *a, int a_length, const char *b, int b_length)
{
    int cost[NAME_BYTES + 1][NAME_BYTES + 1];
    for (int i = 0; i <= a_length; i++)
        for (int j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            const int differ = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            cost[i][j] = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + differ);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    return cost[a_length][b_length];
}

void suggestion_offer(Suggestion *s, const char *candidate, size_t length)
{
    const int typed = (int)strnlen(s->typed, NAME_BYTES), offered = (int)MIN(length, NAME_BYTES);
    int distance = edit_distance(s->typed, typed, candidate, offered);
    if (MIN(typed, offered) >= 3 && strncasecmp(s->typed, candidate, MIN(typed, offered)) == 0)
        distance = MIN(distance, 2);
    if (distance > 1 + typed / 3 || (s->hint[0] && distance >= s->distance))
        return;
    s->distance = distance;
    snprintf(s->hint, sizeof s->hint, "did you mean \"%.*s\"? ", offered, candidate);
}

Suggestion suggest_among(const char *typed, const char *words)
{
    Suggestion suggestion = {.typed = typed};
    for (; *words; words = next_word(words))
        suggestion_offer(&suggestion, words, strcspn(words, " "));
    return suggestion;
}

Setting *read_group(Reader *r, Setting *group, const char *keys)
{
    if (group && !config_setting_is_group(group))
        reader_fail(r, group, "expected settings in braces, as in { %.*s = ...; }",
                    (int)strcspn(keys, " "), keys);
    for (int n = 0; n < list_length(group) && r->status == STATUS_OK; n++) {
        const char *key = config_setting_name(list_item(group, n));
        if (words_find(keys, key) < 0)
            reader_fail(r, list_item(group, n), "unknown key; %sThe keys here are: %s",
                        suggest_among(key, keys).hint, keys);
        if (member(group, key) != list_item(group, n))
            reader_fail(r, list_item(group, n),
                        "this key is set already in another letter case; remove one of the two");
    }
    return r->status == STATUS_OK ? group : NULL;
}

int read_variant(Reader *r, Setting *group, const char *key, const char *choices,
                 const char *const *keys)
{
    /* If the key is absent and another is spelt nearly like it, report that one as a typing
     * error. */
    Suggestion nearest = {.typed = key};
    for (int n = 0; n < list_length(group) && config_setting_is_group(group); n++) {
        const char *name = config_setting_name(list_item(group, n));
        suggestion_offer(&nearest, name, strlen(name));
        if (nearest.hint[0] && !member(group, key))
            reader_fail(r, list_item(group, n), "unknown key; did you mean \"%s\"?", key);
    }
    if (!config_setting_is_group(group))
        read_group(r, group, key);
    const int choice = read_choice(r, group, key, choices, -1);
    read_group(r, group, keys[choice]);
    return choice;
}

Setting *read_list(Reader *r, Setting *group, const char *key)
{
    Setting *list = member(group, key);
    if (list && !config_setting_is_list(list))
        reader_fail(r, list, "expected a list; put it in brackets, as in %s = ( ... );", key);
    return r->status == STATUS_OK ? list : NULL;
}

Setting *read_required(Reader *r, Setting *group, const char *key)
{
    if (!member(group, key))
        reader_fail(r, group, "\"%s\" is missing; add it", key);
    return r->status == STATUS_OK ? member(group, key) : NULL;
}

void read_exclusive(Reader *r, Setting *group, const char *key, const char *other)
{
    if (member(group, key) && member(group, other))
        reader_fail(r, member(group, other), "\"%s\" is set too; keep one of the two", key);
}

double value_number(Reader *r, Setting *setting, Sign sign)
{
    if (r->status != STATUS_OK || !setting)
        return 1;
    double value = 1;
    if (config_setting_type(setting) == CONFIG_TYPE_FLOAT)
        value = config_setting_get_float(setting);
    else if (config_setting_type(setting) == CONFIG_TYPE_STRING)
        value = expression_value(r, setting);
    else
        reader_fail(r, setting, "expected one number, or an expression in quotes");
    if ((sign == POSITIVE && value <= 0) || (sign == NOT_NEGATIVE && value < 0))
        reader_fail(r, setting, "%g is impossible; it must be %s", value,
                    sign == POSITIVE ? "above zero" : "zero or more");
    return r->status == STATUS_OK ? value : 1;
}

int64_t value_whole(Reader *r, Setting *setting, int64_t least, int64_t most)
{
    const double value = value_number(r, setting, ANY_NUMBER), whole = round(value);
    if (fabs(value - whole) > 1e-9 || whole < (double)least || whole > (double)most)
        reader_fail(r, setting, "%.12g is impossible; use a whole number from %lld to %lld", value,
                    (long long)least, (long long)most);
    return r->status == STATUS_OK ? (int64_t)whole : least;
}

const char *value_text(Reader *r, Setting *setting)
{
    const char *text = r->status == STATUS_OK ? config_setting_get_string(setting) : NULL;
    if (!text)
        reader_fail(r, setting, "expected a word in double quotes");
    return text ? text : "";
}

int value_choice(Reader *r, Setting *setting, const char *choices)
{
    const char *word = value_text(r, setting);
    const int choice = words_find(choices, word);
    if (choice < 0)
        reader_fail(r, setting, "\"%.80s\" is not known; %sThe choices are: %s", word,
                    suggest_among(word, choices).hint, choices);
    return MAX(choice, 0);
}

Setting *value_item(Reader *r, Setting *setting, int n, int count, bool spread)
{
    if (r->status != STATUS_OK || !setting || (spread && !config_setting_is_aggregate(setting)))
        return setting;
    if (config_setting_is_list(setting) && list_length(setting) == count)
        return list_item(setting, n);
    reader_fail(r, setting, "expected %s%d values in brackets, with a point in each decimal",
                spread ? "one number, or " : "", count);
    return setting;
}

double read_number(Reader *r, Setting *group, const char *key, Sign sign, double fallback)
{
    if (!member(group, key) && !isnan(fallback))
        return fallback;
    return value_number(r, read_required(r, group, key), sign);
}

int64_t read_whole(Reader *r, Setting *group, const char *key, int64_t least, int64_t most,
                   int64_t fallback)
{
    return member(group, key) ? value_whole(r, member(group, key), least, most) : fallback;
}

bool read_flag(Reader *r, Setting *group, const char *key, bool fallback)
{
    Setting *setting = member(group, key);
    if (setting && config_setting_type(setting) == CONFIG_TYPE_BOOL)
        return config_setting_get_bool(setting);
    return setting ? value_whole(r, setting, 0, 1) : fallback;
}

int read_choice(Reader *r, Setting *group, const char *key, const char *choices, int fallback)
{
    if (!member(group, key) && fallback >= 0)
        return fallback;
    return value_choice(r, read_required(r, group, key), choices);
}

static double value_length(Reader *r, Setting *setting, Sign sign)
{
    const double metres = value_number(r, setting, sign) * r->scene->unit;
    if (fabs(metres) > MOST_METRES)
        reader_fail(r, setting, "%g m is past the limit of %g m; use less", metres, MOST_METRES);
    return metres;
}

double read_length(Reader *r, Setting *group, const char *key, Sign sign, double fallback)
{
    if (!member(group, key) && !isnan(fallback))
        return fallback;
    return value_length(r, read_required(r, group, key), sign);
}

void read_point(Reader *r, Setting *group, const char *key, double point[3])
{
    Setting *setting = read_required(r, group, key);
    for (int a = 0; a < 3; a++)
        point[a] = value_length(r, value_item(r, setting, a, 3, false), ANY_NUMBER);
}

void read_box(Reader *r, Setting *group, bool required, double low[3], double high[3])
{
    if (required || member(group, "min"))
        read_point(r, group, "min", low);
    if (required || member(group, "max"))
        read_point(r, group, "max", high);
    for (int a = 0; a < 3; a++) {
        /* Two expressions for one plane may differ by rounding. */
        if (fabs(high[a] - low[a]) <= 1e-14 * fabs(low[a]))
            high[a] = low[a];
        if (low[a] > high[a])
            reader_fail(r, member(group, member(group, "max") ? "max" : "min"),
                        "along %c, max (%g) is below min (%g); swap them", 'x' + a,
                        high[a] / r->scene->unit, low[a] / r->scene->unit);
    }
}

void read_direction(Reader *r, Setting *group, const char *key, double direction[3])
{
    Setting *setting = read_required(r, group, key);
    const bool named = setting && config_setting_type(setting) == CONFIG_TYPE_STRING;
    const int choice = named ? value_choice(r, setting, "x y z -x -y -z") : 0;
    double largest = 0;
    for (int a = 0; a < 3; a++) {
        direction[a] = named ? (a == choice % 3) * (choice < 3 ? 1 : -1)
                             : value_number(r, value_item(r, setting, a, 3, false), ANY_NUMBER);
        largest = fmax(largest, fabs(direction[a]));
    }
    if (largest == 0)
        reader_fail(r, setting, "a direction cannot be zero; use one such as [0, 0, 1]");
    /* Components that are only rounding error, such as cos(pi/2), are made zero. */
    for (int a = 0; a < 3; a++)
        direction[a] = fabs(direction[a]) > 1e-14 * largest ? direction[a] / largest : 0;
    normalise(direction);
}

char *read_path(Reader *r, Setting *group, const char *key)
{
    const char *name = value_text(r, read_required(r, group, key));
    const char *slash = name[0] == '/' ? NULL : strrchr(r->scene->path, '/');
    char *path =
        text_format("%.*s%s", slash ? (int)(slash + 1 - r->scene->path) : 0, r->scene->path, name);
    if (!path && r->status == STATUS_OK)
        r->status = error_memory(r->error);
    return path;
}

char *read_file(Reader *r, Setting *group, const char *key, char **path)
{
    *path = read_path(r, group, key);
    char *text = NULL;
    Error cause = {"out of memory"};
    if (r->status == STATUS_OK && *path && text_read(*path, &text, &cause) == STATUS_OK) {
        r->scene->fingerprint = hash_text(r->scene->fingerprint, text);
        return text;
    }
    reader_fail(r, member(group, key), "%.900s", cause.text);
    free(text);
    return NULL;
}

void check_in_domain(Reader *r, Setting *setting, double point[3], bool mirrored)
{
    const Scene *scene = r->scene;
    for (int a = 0; a < 3; a++) {
        const double low = scene->domain.low[a], high = scene->domain.high[a];
        const double inside = clamp(
            point[a], mirrored && domain_is_mirrored(&scene->domain, a, 0) ? 2 * low - high : low,
            mirrored && domain_is_mirrored(&scene->domain, a, 1) ? 2 * high - low : high);
        if (low < high && fabs(point[a] - inside) > 1e-9 * (high - low))
            reader_fail(r, setting,
                        "%c = %g is outside the domain, which runs from %g to %g %s; move it, or "
                        "enlarge the domain",
                        'x' + a, point[a] / scene->unit, low / scene->unit, high / scene->unit,
                        scene->unit_name);
        point[a] = inside;
    }
}

int read_axis(Reader *r, Setting *item, int *sign)
{
    double direction[3] = {0, 0, 0};
    read_direction(r, item, "direction", direction);
    const int axis = fabs(direction[0]) == 1 ? 0 : fabs(direction[1]) == 1 ? 1 : 2;
    if (fabs(direction[axis]) != 1)
        reader_fail(r, member(item, "direction"),
                    "it must lie along x, y or z; use one such as \"z\"");
    *sign = direction[axis] < 0 ? -1 : 1;
    return axis;
}

void variants_add(Variants *variants, const char *name, const char *keys)
{
    const size_t used = strlen(variants->names);
    snprintf(variants->names + used, sizeof variants->names - used, "%s%s", used ? " " : "", name);
    variants->keys[variants->count++] = keys;
}
