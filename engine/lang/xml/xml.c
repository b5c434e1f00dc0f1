#include "lang/xml/xml.h"

#include "ir/limits.h"

#include <libxml/SAX2.h>
#include <libxml/parser.h>
#include <libxml/parserInternals.h>
#include <string.h>

typedef struct {
    const SourceFile *file;
    GError *fault; /* the first: the rest follow from it */
} Parsing;

static const char *advice(const xmlParserCtxt *parser, const xmlError *fault)
{
    static const char *const holders[] = {"map", "source", "assert", "const", NULL};
    bool in_text = false;
    for (const xmlNode *node = parser->node; node; node = node->parent)
        in_text |= node->name && g_strv_contains(holders, (const char *)node->name);
    switch (fault->code) {
    case XML_ERR_DOCUMENT_EMPTY: return "\na graph file starts with <graph>";
    case XML_ERR_DOCUMENT_END: return "\neverything belongs inside one <graph> element";
    case XML_ERR_INVALID_CHAR:
    case XML_ERR_INVALID_ENCODING:
    case XML_ERR_UNSUPPORTED_ENCODING: return "\nsave the file as UTF-8";
    case XML_ERR_LT_IN_ATTRIBUTE: return "\nwrite &lt; for '<'";
    case XML_ERR_MISPLACED_CDATA_END: return "\nXML keeps ']]>' for itself: put a space before the '>'";
    case XML_ERR_ENTITYREF_NO_NAME:
    case XML_ERR_UNDECLARED_ENTITY:
    case XML_ERR_ENTITYREF_SEMICOL_MISSING:
        return "\nwrite &amp; for '&', or put the text inside <![CDATA[ ... ]]>";
    default: break;
    }
    if (in_text || fault->code == XML_ERR_NAME_REQUIRED)
        return "\na bare '<' or '&' is not XML: write &lt; or &amp;, or put the text inside <![CDATA[ ... "
               "]]>";
    return fault->code == XML_ERR_ATTRIBUTE_NOT_STARTED
               ? "\nput the value between straight quotes, as in name=\"a\""
               : "";
}

static void on_error(void *data, const xmlError *fault)
{
    const xmlParserCtxt *parser = data;
    Parsing *parsing = parser->_private;
    if (parsing->fault || fault->level < XML_ERR_FATAL)
        return;
    Where where = {parsing->file, MAX(fault->line, 1), fault->int2};
    g_autofree char *cause = g_utf8_make_valid(fault->message, (gssize)strcspn(fault->message, "\n"));
    fail_at(&parsing->fault, ERROR_GRAPH, where, "this is not well-formed XML: %s%s", cause,
            advice(parser, fault));
}

/* The parser's own limits are lifted, as their messages do not say what they are; this one takes their
 * place. */
static void on_element(void *data, const xmlChar *name, const xmlChar *prefix, const xmlChar *uri,
                       int namespace_count, const xmlChar **namespaces, int attribute_count,
                       int default_count, const xmlChar **attributes)
{
    xmlParserCtxt *parser = data;
    Parsing *parsing = parser->_private;
    if (parser->nodeNr <= MAX_NESTING + 1) { /* a node may lie in that many blocks and the root */
        xmlSAX2StartElementNs(data, name, prefix, uri, namespace_count, namespaces, attribute_count,
                              default_count, attributes);
        return;
    }
    fail_at(&parsing->fault, ERROR_GRAPH, (Where){parsing->file, parser->input->line},
            "elements are nested deeper than the limit of %d", MAX_NESTING);
    xmlStopParser(parser);
}

static void on_doctype(void *data, const xmlChar *name G_GNUC_UNUSED, const xmlChar *public_id G_GNUC_UNUSED,
                       const xmlChar *system_id G_GNUC_UNUSED)
{
    xmlParserCtxt *parser = data;
    Parsing *parsing = parser->_private;
    fail_at(&parsing->fault, ERROR_GRAPH, (Where){parsing->file, parser->input->line},
            "a graph cannot have a DOCTYPE or entities\nremove it; <let> names values and <use> includes "
            "other graphs");
    xmlStopParser(parser);
}

xmlDoc *xml_parse(const SourceFile *file, GBytes *bytes, GError **error)
{
    gsize size;
    const char *data = g_bytes_get_data(bytes, &size);
    Parsing parsing = {file};
    xmlInitParser();
    xmlParserCtxt *parser = xmlNewParserCtxt();
    parser->_private = &parsing;
    parser->sax->serror = (xmlStructuredErrorFunc)on_error; /* its error is const only from version 2.12 */
    parser->sax->internalSubset = on_doctype;
    parser->sax->startElementNs = on_element;
    xmlDoc *doc =
        size ? xmlCtxtReadMemory(parser, data, (int)size, NULL, NULL,
                                 XML_PARSE_NONET | XML_PARSE_BIG_LINES | XML_PARSE_COMPACT | XML_PARSE_HUGE)
             : NULL;
    xmlFreeParserCtxt(parser);
    if (doc && !parsing.fault)
        return doc;
    if (parsing.fault)
        fail(error, ERROR_GRAPH, "%s", parsing.fault->message);
    else
        fail_at(error, ERROR_GRAPH, (Where){file, 1}, "%s\na graph file starts with <graph>",
                size ? "this cannot be read as XML" : "the file is empty");
    g_clear_error(&parsing.fault);
    xmlFreeDoc(doc);
    return NULL;
}

static void move_past(Cursor *cursor, const char *token)
{
    const char *found = strstr(cursor->raw, token);
    cursor_move(cursor, found ? found + strlen(token) : strchr(cursor->raw, '\0'));
}

static void move_to_any(Cursor *cursor, const char *characters)
{
    cursor_move(cursor, cursor->raw + strcspn(cursor->raw, characters));
}

void xml_seek_element(Cursor *cursor)
{
    for (move_to_any(cursor, "<"); *cursor->raw && cursor->raw[1] && strchr("!?/", cursor->raw[1]);
         move_to_any(cursor, "<"))
        move_past(cursor, cursor->raw[1] == '/'   ? ">"
                          : cursor->raw[1] == '?' ? "?>"
                          : cursor->raw[2] == '-' ? "-->"
                                                  : "]]>");
}

void xml_seek_attribute(Cursor *cursor)
{
    for (;;) {
        move_to_any(cursor, " \t\n>");
        cursor_move(cursor, cursor->raw + strspn(cursor->raw, " \t\n"));
        /* Declarations of namespaces are not among libxml2's attributes. */
        if (strncmp(cursor->raw, "xmlns", 5) != 0 || !strchr(":= \t\n", cursor->raw[5]))
            return;
        xml_seek_value(cursor);
        xml_leave_value(cursor);
    }
}

void xml_seek_value(Cursor *cursor)
{
    move_to_any(cursor, "\"'");
    cursor_move(cursor, cursor->raw + (*cursor->raw != '\0'));
}

void xml_leave_value(Cursor *cursor)
{
    if (*cursor->raw)
        move_past(cursor, (char[]){cursor->raw[-1], '\0'});
}

void xml_leave_tag(Cursor *cursor)
{
    xml_seek_attribute(cursor);
    move_past(cursor, ">");
}
