/* Outputs that stack the items. A stack has a receipt of its own, with the token in place of the inputs. */
#include "batch/digest.h"
#include "batch/outputs.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

static Shape whole_shape(const Outputs *outputs, const Sink *sink)
{
    return shape_with_axis(&sink->shape, 0, outputs->part.hi - outputs->part.lo);
}

/* Beside the file, so that a rename can finish it. */
static char *draft_path(const Sink *sink, uint64_t token)
{
    g_autofree char *folder = g_path_get_dirname(sink->path), *name = g_path_get_basename(sink->path);
    return g_strdup_printf("%s/.%s.%016" PRIx64 ".draft", folder, name, token);
}

static Receipt receipt_of(const Outputs *outputs, const Sink *sink, State state)
{
    g_autoptr(Digest) key = digest_new(), layout = digest_new(), file = digest_new();
    g_autofree char *name = g_path_get_basename(sink->path);
    digest_add_text(key, sink->name);
    digest_add_text(key, name);
    Shape shape = whole_shape(outputs, sink);
    g_autofree char *text = shape_text(&shape);
    digest_add_text(layout, type_name(sink->type));
    digest_add_text(layout, text);
    digest_add_number(layout, type_size(sink->type));
    digest_add_number(layout, (uint64_t)outputs->part.lo);
    digest_add_output(file, sink->path);
    return (Receipt){digest_value(key), digest_value(layout), 0, outputs->token, digest_value(file), state};
}

static bool record(const Outputs *outputs, Journal *journal, State state, GError **error)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    FOR_EACH (const Sink, sink, outputs->sinks) {
        if (sink->kind == SINK_STACK) {
            Receipt receipt = receipt_of(outputs, sink, state);
            receipt_print(lines, &receipt);
        }
    }
    return journal_append(journal, lines, error);
}

uint64_t stacks_find(const Outputs *outputs, const Journal *journal, bool *finished)
{
    const Receipt *first = NULL;
    FOR_EACH (const Sink, sink, outputs->sinks) {
        if (sink->kind != SINK_STACK)
            continue;
        Receipt now = receipt_of(outputs, sink, STATE_DONE);
        const Receipt *then = journal_find(journal, now.key);
        first = first ? first : then;
        if (!then || then->graph != now.graph || then->inputs != first->inputs || then->state != first->state)
            return 0;
        g_autofree char *draft = draft_path(sink, then->inputs);
        if (then->state == STATE_DONE ? then->outputs != now.outputs
                                      : !g_file_test(draft, G_FILE_TEST_EXISTS))
            return 0;
    }
    *finished = first && first->state == STATE_DONE;
    return first ? first->inputs : 0;
}

static void delete_drafts(const Sink *sink)
{
    g_autofree char *sample = draft_path(sink, 0);
    g_autofree char *folder = g_path_get_dirname(sample), *name = g_path_get_basename(sample);
    size_t fixed = strlen(name) - strlen("0000000000000000.draft");
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *other; listing && (other = g_dir_read_name(listing));) {
        if (strlen(other) == strlen(name) && strncmp(other, name, fixed) == 0 &&
            g_str_has_suffix(other, ".draft")) {
            g_autofree char *path = g_build_filename(folder, other, NULL);
            unlink(path);
        }
    }
}

bool stacks_begin(Outputs *outputs, Journal *journal, GError **error)
{
    outputs->token = (uint64_t)g_random_int() << 32 | g_random_int() | 1;
    FOR_EACH (const Sink, sink, outputs->sinks)
        if (sink->kind == SINK_STACK)
            delete_drafts(sink);
    return record(outputs, journal, STATE_STARTED, error);
}

bool stacks_open(Outputs *outputs, GError **error)
{
    FOR_EACH (Sink, sink, outputs->sinks) {
        if (sink->kind != SINK_STACK)
            continue;
        g_autofree char *draft = draft_path(sink, outputs->token);
        Shape shape = whole_shape(outputs, sink);
        if (!(sink->stack = stack_open(sink->path, draft, sink->type, &shape, error)))
            return false;
    }
    return true;
}

bool stacks_confirm(const Outputs *outputs, Journal *journal, bool sync, GError **error)
{
    int64_t size = journal ? journal_size(journal) : 0;
    bool has_drafts = false;
    FOR_EACH (const Sink, sink, outputs->sinks) {
        if (sink->stack && sync && !stack_sync(sink->stack, error))
            return false;
        has_drafts |= sink->stack != NULL;
    }
    return !has_drafts || journal_confirm(journal, size, error);
}

void stacks_close(Outputs *outputs)
{
    FOR_EACH (Sink, sink, outputs->sinks)
        g_clear_pointer(&sink->stack, stack_free);
}

bool stacks_commit(const Outputs *outputs, Journal *journal, GError **error)
{
    FOR_EACH (const Sink, sink, outputs->sinks)
        if (sink->stack && !stack_commit(sink->stack, error))
            return false;
    return record(outputs, journal, STATE_DONE, error) && stacks_confirm(outputs, journal, false, error);
}
