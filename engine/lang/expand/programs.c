/* <program>, and the program and entry of a <kernel>. Equal ones become one object, so each is compiled
 * once. */
#include "lang/expand/expansion.h"

#include <string.h>

typedef struct {
    Program program;
    GPtrArray *defines, *folders;
} Draft;

static void draft_clear(Draft *draft)
{
    g_ptr_array_unref(draft->defines);
    g_ptr_array_unref(draft->folders);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Draft, draft_clear)

/* The same text written out in several elements is one text. */
static const Element *first_with_text(Expansion *expansion, const Element *source)
{
    const Element *first = g_hash_table_lookup(expansion->memos, source);
    if (first)
        return first;
    g_autofree char *key = g_strconcat("source ", source->content.text, NULL);
    if (!(first = g_hash_table_lookup(expansion->shared, key)))
        g_hash_table_insert(expansion->shared, g_steal_pointer(&key), (void *)(first = source));
    g_hash_table_insert(expansion->memos, (void *)source, (void *)first);
    return first;
}

static const Element *find_source(const Element *element, int *count)
{
    const Element *source = NULL;
    *count = (element_get(element, "src") != NULL) + (element_get(element, "program") != NULL);
    for (int i = 0; i < element->child_count; i++) {
        *count += element->children[i]->kind == ELEMENT_SOURCE;
        source = element->children[i]->kind == ELEMENT_SOURCE ? element->children[i] : source;
    }
    return source;
}

static bool find_text(Expansion *expansion, const ElementTask *task, const Element *source, Draft *draft)
{
    Context *context = &expansion->context;
    const Document *document = task->block->frame->document;
    const Expr *src = element_get(task->element, "src");
    if (source) {
        source = first_with_text(expansion, source);
        draft->program = (Program){source->content.text, source->content.expr->where};
        if (document->folder)
            g_ptr_array_add(draft->folders, g_strdup(document->folder));
        return true;
    }
    const char *path = evaluate_word(context, src);
    const SourceFile *file =
        path ? file_cache_source(expansion->top.document->cache, document, path, src->where, context->error)
             : NULL;
    if (!file)
        return false;
    add_once(expansion, expansion->graph->files, file);
    draft->program = (Program){file->text, {file, 1, 1}};
    g_autofree char *full = document_resolve(document, path);
    g_ptr_array_add(draft->folders, g_path_get_dirname(full));
    return true;
}

static bool find_folders(Context *context, const ElementTask *task, Draft *draft)
{
    const Expr *include = element_get(task->element, "include");
    const char *text = include ? evaluate_word(context, include) : "";
    g_auto(GStrv) folders = text ? g_strsplit_set(text, ",;", -1) : NULL;
    for (char **folder = folders; folder && *folder; folder++)
        if (*g_strstrip(*folder))
            g_ptr_array_add(draft->folders, document_resolve(task->block->frame->document, *folder));
    return text != NULL;
}

static bool is_macro_name(const char *name)
{
    size_t length = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_");
    return length > 0 && !g_ascii_isdigit(*name) &&
           (!name[length] || (name[length] == '(' && g_str_has_suffix(name, ")")));
}

static bool find_defines(Context *context, const Element *kernel, Draft *draft)
{
    for (int i = 0; i < kernel->child_count; i++) {
        const Element *define = kernel->children[i];
        if (define->kind != ELEMENT_DEFINE)
            continue;
        const char *name = evaluate_word(context, element_get(define, "name"));
        const char *value = name ? evaluate_code(context, element_get(define, "value")) : NULL;
        if (!value)
            return false;
        if (!is_macro_name(name))
            return REFUSE(context, define->where, "'%s' cannot be the name of a macro", name);
        g_ptr_array_add(draft->defines, g_strdelimit(g_strdup(name), "\r\n", ' '));
        g_ptr_array_add(draft->defines, g_strdelimit(g_strdup(value), "\r\n", ' '));
    }
    return true;
}

static const char *const *keep_list(Arena *arena, const GPtrArray *list)
{
    const char **kept = list->len ? ARENA_NEW(arena, const char *, list->len + 1) : NULL;
    for (guint i = 0; i < list->len; i++)
        kept[i] = arena_printf(arena, "%s", (const char *)list->pdata[i]);
    return kept;
}

static const Program *share_program(Expansion *expansion, const Draft *draft)
{
    Arena *arena = expansion->graph->arena;
    const char *options = draft->program.options;
    g_autoptr(GString) key = g_string_new(NULL);
    g_string_printf(key, "program %p %u\1%s", (const void *)draft->program.text, draft->defines->len,
                    options ? options : "");
    FOR_EACH (const char, define, draft->defines)
        g_string_append(g_string_append_c(key, '\1'), define);
    FOR_EACH (const char, folder, draft->folders)
        g_string_append(g_string_append_c(key, '\1'), folder);
    Program *program = g_hash_table_lookup(expansion->shared, key->str);
    if (!program) {
        program = ARENA_NEW(arena, Program, 1);
        *program = (Program){draft->program.text, draft->program.origin, keep_list(arena, draft->defines),
                             keep_list(arena, draft->folders),
                             options && *options ? arena_printf(arena, "%s", options) : NULL};
        g_hash_table_insert(expansion->shared, g_strdup(key->str), program);
    }
    return program;
}

/* The kernels that the text plainly declares. The compiler has the last word on the one that is picked. */
static const GPtrArray *kernel_names(Expansion *expansion, const char *text)
{
    GPtrArray *names = g_hash_table_lookup(expansion->memos, text);
    if (names)
        return names;
    names = arena_list(expansion->context.scratch);
    g_autoptr(GRegex) pattern =
        g_regex_new("//[^\\n]*|/\\*.*?\\*/|\\b(?:__)?kernel\\b[^;{}]*?\\bvoid\\s+(\\w+)\\s*\\(",
                    G_REGEX_DOTALL | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(pattern, text, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL))
        if (g_match_info_get_match_count(match) > 1)
            g_ptr_array_add(names, (char *)context_keep(&expansion->context, g_match_info_fetch(match, 1)));
    g_hash_table_insert(expansion->memos, (void *)text, names);
    return names;
}

/* Without `entry`: the only kernel of the source, or the one that has the node's name. */
static const char *entry_name(Expansion *expansion, const Element *element, const Program *program)
{
    const Expr *entry = element_get(element, "entry");
    if (entry)
        return evaluate_word(&expansion->context, entry);
    const GPtrArray *names = kernel_names(expansion, program->text);
    g_autoptr(GString) listed = g_string_new(NULL);
    FOR_EACH (const char, name, names) {
        if (names->len == 1 || g_strcmp0(name, element_text(element, "name")) == 0)
            return name;
        g_string_append_printf(listed, "%s%s", listed->len ? ", " : "\nthe source has ", name);
    }
    fail_at(expansion->context.error, ERROR_GRAPH, element->where,
            "<kernel> needs the attribute 'entry' to name its function%s", listed->str);
    return NULL;
}

/* Programs have names of their own, apart from those of buffers and numbers. */
static const char *program_key(Context *context, const Expr *word)
{
    const char *name = evaluate_word(context, word);
    return name ? arena_printf(context->scratch, "program %s", name) : NULL;
}

bool start_program(Expansion *expansion, ElementTask *task)
{
    Context *context = &expansion->context;
    const Expr *word = element_get(task->element, "name");
    const char *key = program_key(context, word);
    ElementBlock *block = word->text ? task->block : task->block->home;
    if (!key)
        return false;
    if (scope_own(&block->scope, key))
        return REFUSE(context, word->where, "the %s is declared twice", key);
    task->name = name_add(expansion, block, key, task->element->where, SYMBOL_PROGRAM);
    task->name->task = task;
    name_publish(expansion, task->name);
    return true;
}

static bool fill_draft(Expansion *expansion, const ElementTask *task, Draft *draft);

static bool take_program(Expansion *expansion, const Expr *word, Draft *draft)
{
    Context *context = &expansion->context;
    Scope *scope = context->scope;
    const char *key = program_key(context, word);
    context->advice = "declare it with <program name=\"...\" src=\"...\"/>";
    const Name *program = key ? (const Name *)context_lookup(context, key, word->where) : NULL;
    context->advice = NULL;
    if (!program)
        return false;
    context->scope = &program->task->block->scope;
    bool ok = fill_draft(expansion, program->task, draft);
    context->scope = scope;
    return ok;
}

/* From a <kernel> or a <program>. A kernel's own folders, defines and options come after its program's. */
static bool fill_draft(Expansion *expansion, const ElementTask *task, Draft *draft)
{
    Context *context = &expansion->context;
    const Expr *options = element_get(task->element, "options"),
               *program = element_get(task->element, "program");
    int count;
    const Element *source = find_source(task->element, &count);
    if (count != 1)
        return REFUSE(context, task->element->where,
                      "<%s> needs either src=\"file.cl\" or one <source> child%s", task->element->tag,
                      task->element->kind == ELEMENT_KERNEL ? ", or program=\"name\"" : "");
    if (!(program ? take_program(expansion, program, draft) : find_text(expansion, task, source, draft)) ||
        !find_folders(context, task, draft) || !find_defines(context, task->element, draft))
        return false;
    const char *earlier = draft->program.options, *own = options ? evaluate_word(context, options) : NULL;
    if (own)
        draft->program.options = earlier ? arena_printf(context->scratch, "%s %s", earlier, own) : own;
    return own || !options;
}

static void add_words(Arena *arena, GHashTable *words, const char *text)
{
    static const char letters[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_";
    for (size_t length; *(text += strcspn(text, letters)); text += length)
        g_hash_table_add(words, arena_printf(arena, "%.*s", (int)(length = strspn(text, letters)), text));
}

bool program_may_name(Expansion *expansion, const Program *program, const char *name)
{
    Arena *scratch = expansion->context.scratch;
    GHashTable *words = g_hash_table_lookup(expansion->memos, program);
    if (!words) {
        g_hash_table_insert(expansion->memos, (void *)program,
                            words = arena_table(scratch, g_str_hash, g_str_equal));
        add_words(scratch, words, program->text);
        add_words(scratch, words, program->options ? program->options : "");
        for (const char *const *define = program->defines; define && *define; define++)
            add_words(scratch, words, *define);
    }
    return g_hash_table_contains(words, name) || g_hash_table_contains(words, "include");
}

const Entry *kernel_entry(Expansion *expansion, const ElementTask *task)
{
    Context *context = &expansion->context;
    g_auto(Draft) draft = {.defines = g_ptr_array_new_with_free_func(g_free),
                           .folders = g_ptr_array_new_with_free_func(g_free)};
    if (!fill_draft(expansion, task, &draft))
        return NULL;
    const Program *program = share_program(expansion, &draft);
    const char *name = entry_name(expansion, task->element, program);
    if (!name)
        return NULL;
    g_autofree char *key = g_strdup_printf("entry %p %s", (const void *)program, name);
    Entry *entry = g_hash_table_lookup(expansion->shared, key);
    if (!entry) {
        entry = ARENA_NEW(context->arena, Entry, 1);
        *entry = (Entry){program, arena_printf(context->arena, "%s", name), task->element->where};
        g_ptr_array_add(expansion->graph->entries, entry);
        g_hash_table_insert(expansion->shared, g_steal_pointer(&key), entry);
    }
    return entry;
}
