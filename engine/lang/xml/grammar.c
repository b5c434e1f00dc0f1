#include "lang/xml/grammar.h"

#include <string.h>

const char *const flag_words[] = {"no", "yes", NULL};
const char *const border_words[] = {"clamp", "zero", "wrap", "reflect", "mirror", NULL};
const char *const interpolation_words[] = {"linear", "nearest", "cubic", NULL};
const char *const view_words[] = {"region", "whole", NULL};
static const char *const versions[] = {"1", NULL};
static const char *const channel_counts[] = {"1", "3", "4", NULL};

// clang-format off
#define BIT(kind) (1U << ELEMENT_##kind)
#define TEXT(name, ...) {name, SYNTAX_TEXT, __VA_ARGS__}
#define PLAIN(name, ...) {name, SYNTAX_PLAIN, __VA_ARGS__}
#define VALUE(name, ...) {name, SYNTAX_VALUE, __VA_ARGS__}
#define LIST(name, ...) {name, SYNTAX_LIST, __VA_ARGS__}
#define NAME TEXT("name", .required = true)

enum {
    NODES = BIT(LET) | BIT(BUFFER) | BIT(CONST) | BIT(ASSERT) | BIT(PROGRAM) | BIT(KERNEL) | BIT(MAP) | BIT(FOR) | BIT(REPEAT) |
            BIT(IF) | BIT(USE) | BIT(BUILTIN),
    PORTS = BIT(INPUT) | BIT(OUTPUT),
};

static const Rule rules[] = {
    {"graph", ELEMENT_GRAPH, {PLAIN("name"), PLAIN("version", .choices = versions)},
     NODES | PORTS | BIT(PARAM) | BIT(STRUCT)},
    {"param", ELEMENT_PARAM, {PLAIN("name", true), TEXT("type"), LIST("default"), PLAIN("choices"),
                              PLAIN("list", .choices = flag_words)}},
    {"let", ELEMENT_LET, {NAME, LIST("value", true)}},
    {"input", ELEMENT_INPUT, {NAME, TEXT("type"), LIST("shape"), PLAIN("channels", .choices = channel_counts),
                              PLAIN("ragged", .choices = flag_words)}},
    {"output", ELEMENT_OUTPUT, {NAME, TEXT("type"), LIST("shape"), VALUE("rows"), TEXT("like")}},
    {"buffer", ELEMENT_BUFFER, {NAME, TEXT("type"), LIST("shape")}},
    {"const", ELEMENT_CONST, {NAME, TEXT("type"), LIST("shape")}, 0, true, SYNTAX_NUMBERS},
    {"struct", ELEMENT_STRUCT, {PLAIN("name", true)}, BIT(FIELD)},
    {"field", ELEMENT_FIELD, {PLAIN("name", true), TEXT("type", true), VALUE("count")}},
    {"assert", ELEMENT_ASSERT, {VALUE("test", true)}, 0, true, SYNTAX_PLAIN},
    {"program", ELEMENT_PROGRAM, {NAME, TEXT("src"), TEXT("include"), TEXT("options")}, BIT(SOURCE) | BIT(DEFINE)},
    {"kernel", ELEMENT_KERNEL, {TEXT("name"), TEXT("src"), TEXT("program"), TEXT("entry"), LIST("global", true),
                                LIST("local"), LIST("offset"), TEXT("options"), TEXT("include")},
     BIT(SOURCE) | BIT(DEFINE) | BIT(ARG)},
    {"source", ELEMENT_SOURCE, {{NULL}}, 0, true, SYNTAX_PLAIN},
    {"define", ELEMENT_DEFINE, {NAME, TEXT("value", .fallback = "1")}},
    {"arg", ELEMENT_ARG, {NAME, VALUE("in"), VALUE("out"), TEXT("view", .choices = view_words), TEXT("as"),
                          TEXT("clear", .choices = flag_words), LIST("value"), VALUE("local"), TEXT("sampler"),
                          PLAIN("unused", .choices = flag_words), TEXT("normalised", .choices = flag_words)}},
    {"map", ELEMENT_MAP, {TEXT("name"), VALUE("out", true), LIST("index"), LIST("shape"),
                          TEXT("border", .choices = border_words),
                          TEXT("interpolation", .choices = interpolation_words)}, 0, true, SYNTAX_VALUE},
    {"for", ELEMENT_FOR, {PLAIN("var", true), VALUE("from"), VALUE("to", true)}, NODES | PORTS},
    {"repeat", ELEMENT_REPEAT, {TEXT("name"), VALUE("count", true), PLAIN("var"), VALUE("until"), VALUE("steps")},
     NODES | BIT(CARRY)},
    {"carry", ELEMENT_CARRY, {NAME, VALUE("init", true), VALUE("next", true), VALUE("final")}},
    {"if", ELEMENT_IF, {TEXT("name"), VALUE("test", true)}, NODES | PORTS | BIT(ELSE)},
    {"else", ELEMENT_ELSE, {{NULL}}, NODES | PORTS},
    {"use", ELEMENT_USE, {TEXT("name"), TEXT("src"), TEXT("graph")}, BIT(WIRE)},
    {"arg", ELEMENT_WIRE, {NAME, VALUE("in"), VALUE("out"), LIST("value")}},
};
// clang-format on

static Slot attribute_slot(const Attribute *attribute)
{
    Slot slot = {attribute->name, SYNTAX_VALUE, attribute->required, attribute->choices, attribute->fallback};
    if (attribute->kind == ATTRIBUTE_INTEGERS || attribute->kind == ATTRIBUTE_NUMBERS)
        slot.syntax = SYNTAX_LIST;
    else if (attribute->kind == ATTRIBUTE_FLAG || attribute->kind == ATTRIBUTE_CHOICE ||
             attribute->kind == ATTRIBUTE_TYPE)
        slot.syntax = SYNTAX_TEXT;
    if (attribute->kind == ATTRIBUTE_FLAG)
        slot.choices = flag_words;
    return slot;
}

bool grammar_rule(int number, Rule *rule)
{
    if (number < (int)G_N_ELEMENTS(rules)) {
        *rule = rules[number];
        return true;
    }
    const NodeType *node = node_types[number - (int)G_N_ELEMENTS(rules)];
    if (!node)
        return false;
    *rule = (Rule){node->name, ELEMENT_BUILTIN, {{"name", SYNTAX_TEXT}}, .node = node};
    for (int i = 0; node->attributes[i].name && i + 2 < MAX_SLOTS; i++)
        rule->slots[i + 1] = attribute_slot(&node->attributes[i]);
    return true;
}

int grammar_choose(const char *const *choices, const char *word, const char *what, Where where,
                   GError **error)
{
    for (int i = 0; choices[i]; i++)
        if (strcmp(word, choices[i]) == 0)
            return i;
    Suggestion suggestion = {.word = word};
    for (int i = 0; choices[i]; i++)
        suggestion_offer(&suggestion, choices[i]);
    g_autofree char *hint = suggestion_text(&suggestion), *all = g_strjoinv(", ", (char **)choices);
    fail_at(error, ERROR_GRAPH, where, "%s cannot be '%s'%s\n%s: %s", what, word, hint,
            choices == versions ? "a newer cldag may read it; this one reads version" : "it can be", all);
    return -1;
}
