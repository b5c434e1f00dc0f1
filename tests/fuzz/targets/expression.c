/* One expression, in each place that takes one. */
#include "sound_graph.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const places[] = {
        "<map out='o'>@</map>",
        "<map out='o' index='y, x' shape='3, 4' border='mirror'>@</map>",
        "<let name='l' value='@'/><map out='o'>l</map>",
        "<kernel global='1'><source>kernel void k() {}</source><arg name='p' value='@'/></kernel>",
        "<map out='big[@]'>1</map>",
    };
    g_autofree char *raw = g_strndup((const char *)data, size);
    if (!raw || !g_utf8_validate(raw, -1, NULL))
        return 0;
    g_autofree char *escaped = g_markup_escape_text(raw, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autoptr(GString) text = g_string_new(NULL);
        g_string_printf(
            text,
            "<graph><struct name='S'><field name='i' type='short'/><field name='f' type='half2' "
            "count='2'/></struct>"
            "<input name='a' type='float' shape='3, 4'/><input name='b' type='uchar' shape='4'/>"
            "<input name='u' type='ulong' shape=''/><input name='z' type='cdouble' shape='4'/>"
            "<input name='v' type='int3' shape='4'/><input name='s' type='S' shape='4'/>"
            "<input name='e' type='half' shape='0'/><buffer name='big' type='char' shape='9, 2 ** 40'/>"
            "<param name='n' type='int' default='4'/><param name='p' type='float2' default='1, 2'/>"
            "<param name='T' type='type' default='long'/><repeat count='3' var='t'>%s</repeat></graph>",
            places[i]);
        g_string_replace(text, "@", escaped, 1);
        require_sound_graph(text->str, EXPAND_RUN);
    }
    return 0;
}
