/* Typed values from libconfig's tree. The first error is kept, and every call after it does nothing
 * and returns a harmless value, so the code for a section needs no checks between its keys. */
#ifndef FDTD_INPUT_READER_H
#define FDTD_INPUT_READER_H

#include "scene/scene.h"

#include <libconfig.h>

typedef const config_setting_t Setting;

typedef struct {
    Scene *scene;
    void *parser; /* of expressions; knows the parameters read so far */
    Status status;
    Error *error;
} Reader;

/* As a fallback, this makes a key required. */
#define REQUIRED NAN

typedef enum { ANY_NUMBER, NOT_NEGATIVE, POSITIVE } Sign;

/* Reports "file:line: path.of.setting: message". */
void reader_fail(Reader *r, Setting *setting, const char *format, ...) PRINTF_LIKE(3);
void *reader_allocate(Reader *r, int count, size_t size);

/* Of the setting or, if it came from --set, of the nearest one around it. */
int setting_line(Setting *setting);
/* Null if the group is null or lacks the key. */
Setting *member(Setting *group, const char *key);
int list_length(Setting *list);
Setting *list_item(Setting *list, int index);

/* `words` is a list separated by spaces. Returns the index of a word in it, in any letter case, or
 * -1. */
int words_find(const char *words, const char *word);

/* Keeps the candidate nearest to a mistyped word. */
typedef struct {
    const char *typed;
    int distance;
    char hint[NAME_BYTES + 32]; /* "did you mean ...? ", or empty */
} Suggestion;

void suggestion_offer(Suggestion *suggestion, const char *candidate, size_t length);
Suggestion suggest_among(const char *typed, const char *words);

/* Checks that a setting is a group with no other keys than these. Returns it, or null. */
Setting *read_group(Reader *r, Setting *group, const char *keys);
/* For a group whose allowed keys depend on one of them, such as `type`: reads that choice, and
 * checks the other keys against keys[choice]. */
int read_variant(Reader *r, Setting *group, const char *key, const char *choices,
                 const char *const *keys);

/* The last two arguments of read_variant, gathered from a table of types. */
enum { MOST_VARIANTS = 32 };

typedef struct {
    char names[MOST_VARIANTS * 24];
    const char *keys[MOST_VARIANTS];
    int count;
} Variants;

void variants_add(Variants *variants, const char *name, const char *keys);

Setting *read_list(Reader *r, Setting *group, const char *key);
Setting *read_required(Reader *r, Setting *group, const char *key);
/* Fails if the group has both. */
void read_exclusive(Reader *r, Setting *group, const char *key, const char *other);

double value_number(Reader *r, Setting *setting, Sign sign);
int64_t value_whole(Reader *r, Setting *setting, int64_t least, int64_t most);
const char *value_text(Reader *r, Setting *setting);
int value_choice(Reader *r, Setting *setting, const char *choices);
/* Item n of a list that must have `count` of them. If `spread`, a lone value stands for each. */
Setting *value_item(Reader *r, Setting *setting, int n, int count, bool spread);

double read_number(Reader *r, Setting *group, const char *key, Sign sign, double fallback);
int64_t read_whole(Reader *r, Setting *group, const char *key, int64_t least, int64_t most,
                   int64_t fallback);
bool read_flag(Reader *r, Setting *group, const char *key, bool fallback);
/* A negative fallback makes the key required. */
int read_choice(Reader *r, Setting *group, const char *key, const char *choices, int fallback);
/* In metres. */
double read_length(Reader *r, Setting *group, const char *key, Sign sign, double fallback);
void read_point(Reader *r, Setting *group, const char *key, double point[3]);
/* `min` and `max`; either may be left out if low and high hold defaults. */
void read_box(Reader *r, Setting *group, bool required, double low[3], double high[3]);
/* Three numbers, or "x", "y" or "z". The result has unit length. */
void read_direction(Reader *r, Setting *group, const char *key, double direction[3]);
/* The path that a key names, relative to the config. The caller frees it. */
char *read_path(Reader *r, Setting *group, const char *key);
/* The text of the file that a key names, relative to the config. The caller frees both. */
char *read_file(Reader *r, Setting *group, const char *key, char **path);

/* expression.c */
void expressions_open(Reader *r, Setting *params);
void expressions_close(Reader *r);
double expression_value(Reader *r, Setting *setting);
uint64_t hash_number(double value);
/* The hash_number of what a text came to, or zero if it has not been read as an expression. */
uint64_t expression_hash(Setting *setting);

/* Fails unless a point is in the domain or, if `mirrored`, in its image across a PEC or PMC face.
 * One that is outside only by rounding is moved in. */
void check_in_domain(Reader *r, Setting *setting, double point[3], bool mirrored);
/* The `direction` of a port or a guide, which must lie along an axis. Returns the axis, and sets
 * *sign. */
int read_axis(Reader *r, Setting *item, int *sign);

#endif
