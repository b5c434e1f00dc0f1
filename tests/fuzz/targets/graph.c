/* Graph files. */
#include "sound_graph.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    /* Leave out graphs that would read other files, or that may be legal and have millions of copies. */
    if (text && !strstr(text, "src") &&
        !g_regex_match_simple("(to|from)\\s*=\\s*('[^']{3}|\"[^\"]{3})", text, G_REGEX_RAW, 0) &&
        !(strstr(text, "<for") &&
          g_regex_match_simple("\\d{3}|\\de\\d|\\*\\*|0x", text, G_REGEX_RAW | G_REGEX_CASELESS, 0)))
        require_sound_graph(text, size % 2 ? EXPAND_CHECK : EXPAND_DRAW);
    return 0;
}
