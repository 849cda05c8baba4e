/* libFuzzer's way into the readers. An input is a config, then a table that it may name as t.csv
 * or t.yml, then a --set argument, parted by form feeds. */
#include "scene/scene.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* libconfig loses the strings that it has read when it meets an error of syntax. */
const char *__lsan_default_suppressions(void) /* NOLINT(bugprone-reserved-identifier) */
{
    return "leak:libconfig.so\n";
}

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void load(char *text)
{
    const char *config = strsep(&text, "\f"), *table = strsep(&text, "\f");
    for (int n = 0; n < 2; n++) {
        FILE *file = fopen(n ? "t.yml" : "t.csv", "w");
        require(file && fputs(table ? table : "", file) >= 0 && fclose(file) == 0);
    }
    Scene *scene = NULL;
    Error error = {""};
    const Status status =
        fdtd_scene_load(&scene, "sim.cfg", config, (const char *[]){text}, text != NULL, &error);
    /* A refusal names the file. */
    require(status == STATUS_OK ||
            (status == STATUS_BAD_INPUT &&
             (strncmp(error.text, "sim.cfg:", 8) == 0 || strstr(error.text, "t.csv:") ||
              strstr(error.text, "t.yml:"))));
    for (int m = 0; status == STATUS_OK && m < scene->monitor_count; m++)
        require(!strpbrk(scene->monitors[m].name, "/.<>&\"' "));
    fdtd_scene_destroy(scene);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    /* It reads no file outside its own folder: an absolute path follows a quote, or is in --set. */
    const char *parts = text ? strchr(text, '\f') : NULL;
    const char *override = parts ? strchr(parts + 1, '\f') : NULL;
    if (text && !strstr(text, "\"/") && !strstr(text, "../") &&
        !(override && strchr(override, '/')))
        load(text);
    free(text);
    return 0;
}
