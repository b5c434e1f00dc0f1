/* XML through libxml2, which neither loads entities nor reaches the network, and the places of its parts. */
#pragma once

#include "lang/xml/text.h"

#include <libxml/tree.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlDoc, xmlFreeDoc)

xmlDoc *xml_parse(const SourceFile *file, GBytes *bytes, GError **error);

/* libxml2 keeps only the line on which a start tag ends, so these find the exact places in the text, which is
 * known to be well formed. */

/* Moves a cursor that is outside any tag to the next start tag. */
void xml_seek_element(Cursor *cursor);
/* Moves on, inside a start tag, to the next attribute's name, then to its value; or past the tag's end. */
void xml_seek_attribute(Cursor *cursor);
void xml_seek_value(Cursor *cursor);
void xml_leave_value(Cursor *cursor);
void xml_leave_tag(Cursor *cursor);
