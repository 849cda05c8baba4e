/* Reads text files as editors and spreadsheets save them: configs for libconfig, and tables. */
#ifndef FDTD_INPUT_TEXT_H
#define FDTD_INPUT_TEXT_H

#include "scene/scene.h"

/* The whole file, unchanged. The caller frees it, also after a failure. */
Status text_read(const char *path, char **text, Error *error);

const char *text_after_bom(const char *text);

/* The length of the line break at `at`: LF, CR LF or CR. Zero if there is none. */
int text_line_break(const char *at);

/* The character at `at`, with a typographic space or minus sign made plain, and its bytes. */
char text_plain(const char *at, int *length);

/* Rewrites a config so that every version of libconfig reads what was meant, and refuses what one
 * of them would misread. Lines keep their numbers. The caller frees the result. */
Status text_prepare(const char *path, const char *text, char **prepared, Error *error);

enum { MOST_COLUMNS = 64 };

/* Rows of numbers from a text file, as a spreadsheet or a script writes them. */
typedef struct {
    double *values; /* [row][column] */
    int *lines;
    int rows, columns;
    char names[MOST_COLUMNS][NAME_BYTES]; /* empty where the heading has none */
    int heading_line;                     /* zero if there is none */
    const char *heading;                  /* within the text */
    int unit;         /* the one of the form's that the heading or a row of units gives, or -1 */
    const char *rest; /* the heading of a further block, or null */
    int rest_line;
} Table;

typedef struct {
    const char *name;
    double size;
} TableUnit;

typedef struct {
    int columns;              /* of numbers; zero for as many as the heading names */
    const char *const *names; /* by which the heading is known, in any letter case */
    int name_count, most_rows;
    bool last_optional; /* the table may lack its last column */
    bool blocks;        /* another heading ends the table */
    int lines_before;   /* of the file, before the text */
    const TableUnit *units;
    int unit_count;
} TableForm;

/* The caller destroys the table, also after a failure. */
Status table_read(Table *table, const char *path, const char *text, const TableForm *form,
                  Error *error);
/* The same for a signal, whose columns become seconds and values. */
Status table_read_signal(Table *table, const char *path, const char *text, Error *error);
void table_destroy(Table *table);

#endif
