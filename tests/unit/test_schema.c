/* graphs/cldag.xsd is written from the parser's own grammar. After a change to that, or to a built-in node,
 * run this program with CLDAG_WRITE_SCHEMA=1. */
#include "lang/expand/document.h"
#include "lang/xml/grammar.h"
#include "suite.h"

#include <libxml/xmlschemas.h>

#define SCHEMA SOURCE_DIR "/graphs/cldag.xsd"

static void add_note(GString *xsd, const char *indent, const char *note)
{
    g_autofree char *text = note ? g_markup_escape_text(note, -1) : NULL;
    if (text)
        g_string_append_printf(
            xsd, "%s<xs:annotation><xs:documentation>%s</xs:documentation></xs:annotation>\n", indent, text);
}

static void add_attribute(GString *xsd, const Slot *slot, const char *note)
{
    g_string_append_printf(xsd, "    <xs:attribute name=\"%s\"%s%s>\n", slot->name,
                           slot->required ? " use=\"required\"" : "", note || slot->choices ? "" : "/");
    add_note(xsd, "      ", note);
    if (slot->choices) {
        g_string_append_printf(
            xsd, "      <xs:simpleType><xs:union%s><xs:simpleType><xs:restriction base=\"xs:string\">\n",
            slot->syntax == SYNTAX_TEXT ? " memberTypes=\"braces\"" : "");
        for (const char *const *choice = slot->choices; *choice; choice++)
            g_string_append_printf(xsd, "        <xs:enumeration value=\"%s\"/>\n", *choice);
        g_string_append(xsd, "      </xs:restriction></xs:simpleType></xs:union></xs:simpleType>\n");
    }
    if (note || slot->choices)
        g_string_append(xsd, "    </xs:attribute>\n");
}

/* Two rules share the tag <arg>. */
static const char *type_of_rule(const Rule *rule)
{
    return rule->kind == ELEMENT_WIRE ? "use-arg" : rule->tag;
}

static void add_type(GString *xsd, const Rule *rule)
{
    g_string_append_printf(xsd, "  <xs:complexType name=\"%s\"%s>\n", type_of_rule(rule),
                           rule->has_text ? " mixed=\"true\"" : "");
    add_note(xsd, "    ", rule->node ? rule->node->summary : NULL);
    if (rule->children)
        g_string_append(xsd, "    <xs:choice minOccurs=\"0\" maxOccurs=\"unbounded\">\n");
    Rule child;
    for (int i = 0; grammar_rule(i, &child); i++)
        if (rule->children >> child.kind & 1)
            g_string_append_printf(xsd, "      <xs:element name=\"%s\" type=\"%s\"/>\n", child.tag,
                                   type_of_rule(&child));
    if (rule->children)
        g_string_append(xsd, "    </xs:choice>\n");
    for (int i = 0; rule->slots[i].name; i++)
        add_attribute(xsd, &rule->slots[i], rule->node && i > 0 ? rule->node->attributes[i - 1].help : NULL);
    g_string_append(xsd, "  </xs:complexType>\n");
}

static void schema_follows_the_grammar(void)
{
    g_autoptr(GString) xsd = g_string_new(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
        "<!-- cldag's graph language, version 1, for editors. Written by tests/unit/test_schema.c. -->\n"
        "<xs:schema xmlns:xs=\"http://www.w3.org/2001/XMLSchema\">\n"
        "  <xs:element name=\"graph\" type=\"graph\"/>\n"
        "  <xs:simpleType name=\"braces\">\n"
        "    <xs:restriction base=\"xs:string\"><xs:pattern value=\".*\\{.+\\}.*\"/></xs:restriction>\n"
        "  </xs:simpleType>\n");
    Rule rule;
    for (int i = 0; grammar_rule(i, &rule); i++)
        add_type(xsd, &rule);
    g_string_append(xsd, "</xs:schema>\n");
    if (g_getenv("CLDAG_WRITE_SCHEMA"))
        g_file_set_contents(SCHEMA, xsd->str, -1, NULL);
    g_autofree char *shipped = NULL;
    g_file_get_contents(SCHEMA, &shipped, NULL, NULL);
    ASSERT_TEXT(g_strcmp0(shipped, xsd->str) ? "stale: run with CLDAG_WRITE_SCHEMA=1" : "current", "current");
}

static void ignore(void *data G_GNUC_UNUSED, const char *format G_GNUC_UNUSED, ...)
{
}

static void assert_both_say(const char *text, bool valid)
{
    xmlSchemaParserCtxt *parser = xmlSchemaNewParserCtxt(SCHEMA);
    xmlSchema *schema = xmlSchemaParse(parser);
    CU_ASSERT_PTR_NOT_NULL_FATAL(schema);
    xmlSchemaValidCtxt *validator = xmlSchemaNewValidCtxt(schema);
    if (!valid)
        xmlSchemaSetValidErrors(validator, ignore, ignore, NULL);
    xmlDoc *doc = xmlReadDoc((const xmlChar *)text, NULL, NULL, XML_PARSE_NONET);
    g_autoptr(Document) document = document_parse(text, "g.xml", NULL);
    ASSERT_TEXT((xmlSchemaValidateDoc(validator, doc) == 0) == valid ? "" : text, "");
    ASSERT_TEXT((document != NULL) == valid ? "" : text, "");
    xmlFreeDoc(doc);
    xmlSchemaFreeValidCtxt(validator);
    xmlSchemaFree(schema);
    xmlSchemaFreeParserCtxt(parser);
}

static void shipped_graphs_are_valid(void)
{
    static const char *const folders[] = {"", "library", "examples", "pipelines"};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *folder = g_build_filename(SOURCE_DIR, "graphs", folders[i], NULL);
        g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
        int count = 0;
        for (const char *name; (name = g_dir_read_name(listing));) {
            g_autofree char *path = g_build_filename(folder, name, NULL), *text = NULL;
            if (g_str_has_suffix(name, ".xml") && g_file_get_contents(path, &text, NULL, NULL) && ++count)
                assert_both_say(text, true);
        }
        CU_ASSERT(count > 0);
    }
    for (const NodeType *const *node = node_types; *node; node++)
        assert_both_say((*node)->example, true);
    assert_both_say("<graph xmlns:xsi='http://www.w3.org/2001/XMLSchema-instance' "
                    "xsi:noNamespaceSchemaLocation='cldag.xsd' name='g'/>",
                    true);
}

static void both_refuse_the_same_mistakes(void)
{
    assert_both_say("<graph version='2'/>", false);
    assert_both_say("<graph><mop out='o'>1</mop></graph>", false);
    assert_both_say("<graph><map>1</map></graph>", false);
    assert_both_say("<graph><map out='o' edge='wrap'>1</map></graph>", false);
    assert_both_say("<graph><reduce op='product' in='a' out='o'/></graph>", false);
    assert_both_say("<graph><for var='i' to='2'><param name='p'/></for></graph>", false);
    assert_both_say("<graph><use graph='box'><arg name='in' local='4'/></use></graph>", false);
    assert_both_say("<graph><let name='a' value='1'>text</let></graph>", false);
}

SUITE(TEST(schema_follows_the_grammar), TEST(shipped_graphs_are_valid), TEST(both_refuse_the_same_mistakes))
