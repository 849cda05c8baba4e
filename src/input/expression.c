/* Parameters, and expressions in them. */
#include "input/reader.h"
#include "input/text.h"

#include <muParserDLL.h>
#include <stdio.h>
#include <string.h>

enum { MOST_PARAMETERS = 10000, MOST_EXPRESSION_BYTES = 2000 };

static void refuse_expression(Reader *r, Setting *setting, const char *expression)
{
    char token[NAME_BYTES];
    snprintf(token, sizeof token, "%s", mupGetErrorToken(r->parser));
    Suggestion suggestion = {.typed = token};
    for (int p = 0; p < r->scene->parameter_count && token[0]; p++)
        suggestion_offer(&suggestion, r->scene->parameters[p].name,
                         strlen(r->scene->parameters[p].name));
    reader_fail(
        r, setting,
        "cannot work out \"%.200s\": %.200s; %sIt may use numbers without units, + - * / ^, "
        "functions such as sqrt, and params (for a param, those above it)",
        expression, mupGetErrorMsg(r->parser), suggestion.hint);
}

double expression_value(Reader *r, Setting *setting)
{
    const char *expression = config_setting_get_string(setting);
    if (strlen(expression) > MOST_EXPRESSION_BYTES) {
        reader_fail(r, setting, "the expression is past the limit of %d characters; use params",
                    MOST_EXPRESSION_BYTES);
        return 1;
    }
    char plain[MOST_EXPRESSION_BYTES + 1], *end = plain;
    int count = 0, length;
    for (const char *at = expression; (*end++ = text_plain(at, &length));)
        at += length;
    mupSetExpr(r->parser, plain);
    const double *values = mupError(r->parser) ? NULL : mupEvalMulti(r->parser, &count);
    if (mupError(r->parser) || !values)
        refuse_expression(r, setting, expression);
    else if (count != 1)
        reader_fail(r, setting, "\"%.200s\" is %d values; write a decimal with a point, as in 2.5",
                    expression, count);
    else if (!isfinite(values[0]))
        reader_fail(r, setting, "\"%.200s\" comes to %g; it must be finite", expression, values[0]);
    if (r->status != STATUS_OK || !values)
        return 1;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    config_setting_set_hook((config_setting_t *)setting, (void *)(uintptr_t)hash_number(values[0]));
    return values[0];
}

uint64_t hash_number(double value)
{
    return hash_bytes(CONFIG_TYPE_FLOAT, &(double){value + 0.0}, sizeof value);
}

uint64_t expression_hash(Setting *setting)
{
    return (uintptr_t)config_setting_get_hook(setting);
}

void expressions_open(Reader *r, Setting *params)
{
    r->parser = mupCreate(muBASETYPE_FLOAT);
    mupClearConst(r->parser);
    mupDefineConst(r->parser, "pi", PI);
    mupDefineConst(r->parser, "c0", LIGHT_SPEED);
    mupDefineConst(r->parser, "eps0", EPS0);
    mupDefineConst(r->parser, "mu0", MU0);

    Scene *scene = r->scene;
    if (params && !config_setting_is_group(params))
        reader_fail(r, params, "expected names and values in braces, as in { r = 12; }");
    if (list_length(params) > MOST_PARAMETERS)
        reader_fail(r, params, "there are more than the limit of %d; use fewer", MOST_PARAMETERS);
    scene->parameters = reader_allocate(r, list_length(params), sizeof *scene->parameters);
    for (int p = 0; p < list_length(params) && r->status == STATUS_OK; p++) {
        Setting *setting = list_item(params, p);
        Parameter *parameter = &scene->parameters[p];
        if (snprintf(parameter->name, NAME_BYTES, "%s", config_setting_name(setting)) >= NAME_BYTES)
            reader_fail(r, setting, "the name is past the limit of %d characters; shorten it",
                        NAME_BYTES - 1);
        parameter->value = value_number(r, setting, ANY_NUMBER);
        mupDefineConst(r->parser, parameter->name, parameter->value);
        if (mupError(r->parser))
            reader_fail(r, setting, "this cannot name a parameter; choose another name");
        scene->parameter_count++;
    }
}

void expressions_close(Reader *r)
{
    if (r->parser)
        mupRelease(r->parser);
}
