/* What the program prints and saves. */
#include "cli.h"

#include <stdio.h>
#include <string.h>

int complain(int status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    fflush(stdout);
    bool placed = g_regex_match_simple("^.*:\\d+: error: ", message, G_REGEX_RAW | G_REGEX_MULTILINE, 0);
    fprintf(stderr, "%s%s\n", placed ? "" : "cldag: error: ", message);
    return status;
}

int report(cldag_error *error)
{
    bool mistake = error->kind == CLDAG_ERROR_GRAPH || error->kind == CLDAG_ERROR_USAGE;
    int status = complain(mistake ? STATUS_MISTAKE : STATUS_FAILED, "%s", error->message);
    cldag_error_free(error);
    return status;
}

int show(char *text, cldag_error **error)
{
    if (!text)
        return report(*error);
    fputs(text, stdout);
    cldag_free(text);
    return STATUS_OK;
}

int save(const char *path, const char *text)
{
    cldag_error *error = NULL;
    fflush(stdout); /* the path may lead there */
    return cldag_save_text(path, text, &error) ? STATUS_OK : report(error);
}

int save_stats(const char *path, const cldag_stats *stats, json_t *more)
{
    json_t *object =
        json_pack("{si sf sf sf sI si sI}", "version", 1, "execute_ms", stats->execute_ms, "fastest_ms",
                  stats->fastest_ms, "prepare_ms", stats->prepare_ms, "launches", (json_int_t)stats->launches,
                  "queues", stats->queues, "device_bytes", (json_int_t)stats->device_bytes);
    json_object_update_new(object, more);
    char *json = json_dumps(object, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    g_autofree char *text = g_strconcat(json, "\n", NULL);
    free(json);
    json_decref(object);
    return save(path, text);
}
