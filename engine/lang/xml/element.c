#include "lang/xml/element.h"

#include "ir/limits.h"
#include "lang/xml/xml.h"

#include <string.h>

typedef struct {
    Arena *arena;
    GArray *rules;
    Cursor cursor;
    int fault_count;
    GError **error;
} Reader;

#define FAULT(reader, where, ...)                                                                            \
    ((void)((reader)->fault_count++ < MAX_ERRORS &&                                                          \
            fail_at((reader)->error, ERROR_GRAPH, where, __VA_ARGS__)))

static const Setting *find_setting(const Element *element, const char *name)
{
    for (int i = 0; i < element->setting_count; i++)
        if (strcmp(element->settings[i].name, name) == 0)
            return &element->settings[i];
    return NULL;
}

const Expr *element_get(const Element *element, const char *name)
{
    const Setting *setting = find_setting(element, name);
    return setting ? setting->expr : NULL;
}

const char *element_text(const Element *element, const char *name)
{
    const Setting *setting = find_setting(element, name);
    return setting ? setting->text : NULL;
}

bool element_flag(const Element *element, const char *name)
{
    return g_strcmp0(element_text(element, name), "yes") == 0;
}

bool element_writes(const Element *element, const char *name)
{
    static const char *const targets[] = {"out", "final", "steps", NULL};
    for (const Attribute *attribute = element->node ? element->node->attributes : NULL;
         attribute && attribute->name; attribute++)
        if (strcmp(attribute->name, name) == 0)
            return attribute->kind == ATTRIBUTE_OUT;
    return g_strv_contains(targets, name);
}

static GError **error_slot(Reader *reader)
{
    return reader->fault_count < MAX_ERRORS ? reader->error : NULL;
}

static Setting parse_setting(Reader *reader, const Slot *slot, const char *text, Cursor start)
{
    Setting setting = {slot->name, arena_copy(reader->arena, text, strlen(text) + 1, 1),
                       expr_parse(reader->arena, text, slot->syntax, start, error_slot(reader))};
    const Expr *expr = setting.expr;
    if (!expr || (slot->choices && expr->text &&
                  grammar_choose(slot->choices, expr->text, slot->name, start.where, error_slot(reader)) < 0))
        reader->fault_count++;
    return setting;
}

static void refuse_attribute(Reader *reader, const Rule *rule, const char *name, Where where,
                             Suggestion *suggestion)
{
    g_autoptr(GString) names = g_string_new(NULL);
    *suggestion = (Suggestion){.word = name};
    for (const Slot *slot = rule->slots; slot->name; slot++) {
        suggestion_offer(suggestion, slot->name);
        g_string_append_printf(names, "%s%s", names->len ? ", " : "\nit takes ", slot->name);
    }
    g_autofree char *hint = suggestion_text(suggestion);
    FAULT(reader, where, "<%s> has no attribute '%s'%s%s", rule->tag, name, hint, names->str);
}

/* Leaves the cursor after the start tag. The rule may be NULL. */
static void read_attributes(Reader *reader, const Rule *rule, const xmlNode *node, Element *element)
{
    Setting settings[2 * MAX_SLOTS];
    int strays = 0; /* attributes that the grammar does not know */
    Suggestion misspelt = {0};
    element->settings = settings;
    for (const xmlAttr *attribute = node->properties; attribute; attribute = attribute->next) {
        xml_seek_attribute(&reader->cursor);
        Where where = reader->cursor.where;
        xml_seek_value(&reader->cursor);
        /* One with a namespace, such as the place of the schema, is for other programs. */
        const Slot *slot = rule && !attribute->ns ? rule->slots : NULL;
        while (slot && slot->name && strcmp(slot->name, (const char *)attribute->name) != 0)
            slot++;
        const char *text = attribute->children && attribute->children->content
                               ? (const char *)attribute->children->content
                               : "";
        if (slot && slot->name)
            settings[element->setting_count++] = parse_setting(reader, slot, text, reader->cursor);
        else if (slot)
            refuse_attribute(reader, rule, (const char *)attribute->name, where, &misspelt);
        if ((!rule || (slot && !slot->name)) && strays++ < MAX_SLOTS)
            settings[element->setting_count++] = (Setting){"", arena_printf(reader->arena, "%s", text)};
        xml_leave_value(&reader->cursor);
    }
    xml_leave_tag(&reader->cursor);
    for (const Slot *slot = rule ? rule->slots : NULL; slot && slot->name; slot++) {
        if (slot->fallback && !find_setting(element, slot->name))
            settings[element->setting_count++] =
                parse_setting(reader, slot, slot->fallback, (Cursor){.where = element->where});
        else if (slot->required && slot->name != misspelt.best && !find_setting(element, slot->name))
            FAULT(reader, element->where, "<%s> needs the attribute '%s'", rule->tag, slot->name);
    }
    element->settings = ARENA_COPY(reader->arena, Setting, settings, element->setting_count);
}

static void read_text(Reader *reader, const Rule *rule, const xmlNode *node, Element *element)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (const xmlNode *child = node->children; child; child = child->next)
        if (child->type == XML_TEXT_NODE || child->type == XML_CDATA_SECTION_NODE)
            g_string_append(text, (const char *)child->content);
    const char *first = text->str + strspn(text->str, " \t\r\n");
    if (rule->kind == ELEMENT_MAP && !*first)
        FAULT(reader, element->where,
              "<map> needs an expression\nwrite it as the text: <map out=\"b\">a + 1</map>");
    else if (rule->has_text)
        element->content = parse_setting(reader, &(Slot){.syntax = rule->syntax}, text->str, reader->cursor);
    else if (*first)
        FAULT(reader, element->where, "<%s> cannot hold text, but has '%.*s'\n%s", rule->tag,
              (int)(g_utf8_offset_to_pointer(first,
                                             MIN(g_utf8_strlen(first, (gssize)strcspn(first, "\n")), 30)) -
                    first),
              first,
              rule->kind == ELEMENT_KERNEL ? "put OpenCL C inside <source>"
                                           : "values go in attributes, and notes inside <!-- ... -->");
}

static const Rule *find_rule(Reader *reader, const char *tag, const Rule *parent, Where where)
{
    const Rule *rules = (const Rule *)reader->rules->data, *misplaced = NULL, *home = NULL;
    unsigned allowed = parent ? parent->children : 1U << ELEMENT_GRAPH;
    for (const Rule *rule = rules; rule->tag; rule++) {
        if (strcmp(tag, rule->tag) == 0 && (allowed >> rule->kind & 1))
            return rule;
        misplaced = !misplaced && strcmp(tag, rule->tag) == 0 ? rule : misplaced;
    }
    Suggestion suggestion = {.word = tag};
    for (const Rule *rule = rules; rule->tag; rule++) {
        if (allowed >> rule->kind & 1)
            suggestion_offer(&suggestion, rule->tag);
        home = !home && misplaced && (rule->children >> misplaced->kind & 1) ? rule : home;
    }
    g_autofree char *hint = suggestion_text(&suggestion);
    if (!parent)
        FAULT(reader, where, "the outermost element must be <graph>, not <%s>", tag);
    else if (home)
        FAULT(reader, where, "<%s> cannot be inside <%s>\nit belongs directly inside <%s>", tag, parent->tag,
              home->tag);
    else
        FAULT(reader, where, "unknown element <%s> in <%s>%s", tag, parent->tag,
              *hint              ? hint
              : parent->has_text ? "\nwrite &lt; for '<', or put the text inside <![CDATA[ ... ]]>"
                                 : "\n'cldag nodes' lists the built-in nodes");
    return NULL;
}

static bool is_block(const Element *element)
{
    return element->kind == ELEMENT_GRAPH || element->kind == ELEMENT_FOR ||
           element->kind == ELEMENT_REPEAT || element->kind == ELEMENT_IF || element->kind == ELEMENT_ELSE;
}

static int64_t weigh(const Element *element)
{
    size_t length =
        element->content.text && element->kind != ELEMENT_SOURCE ? strlen(element->content.text) : 0;
    for (int i = 0; i < element->setting_count; i++)
        length += strlen(element->settings[i].text);
    return 1 + (int64_t)length / ELEMENT_BYTES + (is_block(element) ? 0 : element->weight);
}

static Element *read_element(Reader *reader, xmlNode *node, const Rule *parent, bool skipped)
{
    xml_seek_element(&reader->cursor);
    Element *element = ARENA_NEW(reader->arena, Element, 1);
    element->where = reader->cursor.where;
    int earlier_faults = reader->fault_count;

    const Rule *rule = skipped ? NULL : find_rule(reader, (const char *)node->name, parent, element->where);
    read_attributes(reader, rule, node, element);
    if (rule) {
        element->kind = rule->kind;
        element->tag = rule->tag;
        element->node = rule->node;
        read_text(reader, rule, node, element);
    }
    element->faulty = !rule || reader->fault_count > earlier_faults;
    size_t count = xmlChildElementCount(node);
    element->children = count ? ARENA_NEW(reader->arena, Element *, count) : NULL;
    for (xmlNode *child = xmlFirstElementChild(node); count-- > 0; child = xmlNextElementSibling(child)) {
        element->children[element->child_count] = read_element(reader, child, rule, !rule);
        if (element->children[element->child_count]->kind == ELEMENT_ELSE && count > 0)
            FAULT(reader, element->children[element->child_count]->where,
                  "<else> must be the last child of its <if>");
        element->weight += weigh(element->children[element->child_count++]);
    }
    element->faulty |= !is_block(element) && reader->fault_count > earlier_faults;
    return element;
}

Element *element_read(Arena *arena, const SourceFile *file, GBytes *bytes, GError **error)
{
    g_autoptr(xmlDoc) doc = xml_parse(file, bytes, error);
    if (!doc)
        return NULL;
    g_autoptr(GArray) rules = g_array_new(TRUE, TRUE, sizeof(Rule));
    for (Rule rule; grammar_rule((int)rules->len, &rule);)
        g_array_append_val(rules, rule);
    Reader reader = {arena, rules, {file->text, {file, 1, 1}}, 0, error};
    Element *root = read_element(&reader, xmlDocGetRootElement(doc), NULL, false);
    return root->faulty || reader.fault_count >= MAX_ERRORS ? NULL : root;
}
