/* <use>: another graph as a node. Its declarations find their own wires. */
#include "lang/expand/expansion.h"

#include <string.h>

const Element *task_wire(const ElementTask *task)
{
    const Frame *frame = task->block->frame;
    return frame->use && task->name->block == frame->use->blocks
               ? g_hash_table_lookup(frame->wires, task->name->symbol.name)
               : NULL;
}

void look_outside(Expansion *expansion, const ElementTask *task)
{
    expansion->context.scope = &task->block->frame->use->block->scope;
}

static bool copy_output(Expansion *expansion, ElementTask *task)
{
    const Symbol *inner = &task->name->symbol;
    const Expr *target = element_get(task_wire(task), "out");
    Context *context = &expansion->context;
    if (!inner->ready)
        return name_await(expansion, task->name);
    context->assumed |= inner->assumed;
    const Buffer *buffer = inner->region.buffer;
    Region out;
    look_outside(expansion, task);
    if (!target_region(expansion, target, &(Result){buffer->type, true, buffer->shape}, &out))
        return false;
    if (!target_fits(&out, &buffer->shape))
        return REFUSE(context, target->where, "the output '%s' has the shape %s, but '%s' has the shape %s",
                      inner->name, context_shape_text(context, buffer->shape),
                      context_keep(context, region_text(&out)),
                      context_shape_text(context, region_shape(&out)));
    return add_short_map(expansion, task, task->block->nest, "a", &inner->region, NULL, &out);
}

bool export_output(Expansion *expansion, ElementTask *task)
{
    look_outside(expansion, task);
    return target_introduce(expansion, task, task->block->frame->use->block,
                            element_get(task_wire(task), "out"), NULL) &&
           task_then(task, copy_output, ROUND_BUILD);
}

const Document *used_document(Expansion *expansion, Context *context, const Document *from,
                              const Element *use)
{
    const Expr *src = element_get(use, "src"), *library = element_get(use, "graph"),
               *word = src ? src : library;
    const Document *document = g_hash_table_lookup(expansion->memos, use);
    if (document)
        return document;
    if (!word || (src && library)) {
        fail_at(context->error, ERROR_GRAPH, use->where,
                "<use> needs either src=\"file.xml\" or graph=\"name\"");
        return NULL;
    }
    FileCache *cache = expansion->top.document->cache;
    const char *name = evaluate_word(context, word);
    if (name)
        document = src ? file_cache_graph(cache, from, name, word->where, context->error)
                       : file_cache_library_graph(cache, name, word->where, context->error);
    if (document && word->text)
        g_hash_table_insert(expansion->memos, (void *)use, (void *)document);
    return document;
}

static bool check_not_within_itself(Context *context, const ElementTask *task, const Document *document)
{
    g_autoptr(GString) chain = g_string_new(document->file->path);
    for (const Frame *frame = task->block->frame; frame; frame = frame->parent) {
        const Document *outer = frame->document;
        g_string_prepend(g_string_prepend(chain, " -> "), outer->file->path);
        /* The outermost document is not in the cache, so it is known by its text and folder. */
        if (outer == document || (g_strcmp0(outer->folder, document->folder) == 0 &&
                                  strcmp(outer->file->text, document->file->text) == 0))
            return REFUSE(
                context, task->element->where,
                "the graph uses itself, in a cycle: %s\nuse <repeat> or <for> to apply a graph many times",
                chain->str);
    }
    return true;
}

static bool add_wire(Context *context, const Frame *frame, const Element *wire)
{
    static const char *const kinds[][2] = {[DECLARED_PARAM] = {"a param", "value"},
                                           [DECLARED_DIMENSION] = {"a dimension", "value"},
                                           [DECLARED_INPUT] = {"an input", "in"},
                                           [DECLARED_OUTPUT] = {"an output", "out"}};
    const char *name = evaluate_word(context, element_get(wire, "name"));
    g_autoptr(GError) error = NULL;
    const Declaration *declared = name ? document_find(frame->document, name, &error) : NULL;
    if (!declared)
        return error && REFUSE(context, wire->where, "%s", error->message);
    const char *const *kind = kinds[declared->kind];
    if (wire->setting_count != 2 || !element_get(wire, kind[1]))
        return REFUSE(context, wire->where, "'%s' is %s of %s, so it takes %s=\"...\" and nothing else", name,
                      kind[0], frame->document->file->path, kind[1]);
    return g_hash_table_insert(frame->wires, (char *)name, (Element *)wire) ||
           REFUSE(context, wire->where, "the argument '%s' is given twice", name);
}

static bool enter(Expansion *expansion, ElementTask *task)
{
    const Frame *frame = task->data;
    if (expansion->overflowed)
        return false;
    ElementBlock *block = task->blocks =
        ARENA_NEW(expansion->context.scratch, ElementBlock, task->block_count = 1);
    *block = block_inside(expansion, task);
    block->scope.parent = NULL;
    block->parent = NULL;
    block->home = block;
    block->frame = frame;
    block->group = add_group(expansion, task, arena_printf(expansion->graph->arena, "%s", frame->label));
    block_enter(expansion, block, frame->document->root);
    return true;
}

static bool open_graph(Expansion *expansion, ElementTask *task)
{
    Context *context = &expansion->context;
    const Element *element = task->element;
    const Frame *outer = task->block->frame;
    const Document *document = used_document(expansion, context, outer->document, element);
    const Expr *word = element_get(element, "name");
    const char *label = !document ? NULL : word ? evaluate_word(context, word) : document->name;
    if (!label || !check_not_within_itself(context, task, document))
        return false;
    Frame frame = {document,
                   outer,
                   task,
                   label,
                   arena_printf(context->scratch, "%s%s.", outer->prefix, label),
                   arena_table(context->scratch, g_str_hash, g_str_equal)};
    for (int i = 0; i < element->child_count; i++)
        if (!add_wire(context, &frame, element->children[i]))
            return false;
    if (!reserve_elements(expansion, task, document, document->root, 1))
        return false;
    add_once(expansion, expansion->graph->files, document->file);
    task->data = ARENA_COPY(context->scratch, Frame, &frame, 1);
    return task_then(task, enter, ROUND_UNROLL);
}

bool start_use(Expansion *expansion G_GNUC_UNUSED, ElementTask *task)
{
    return task_then(task, open_graph, ROUND_DECLARE);
}
