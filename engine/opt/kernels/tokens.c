#include "opt/kernels/tokens.h"

#include <string.h>

enum { DEEPEST_DEFINE = 8, MOST_TOKENS = 1 << 18 };

const char *token_at(const GPtrArray *tokens, int index)
{
    return index >= 0 && (guint)index < tokens->len ? tokens->pdata[index] : "";
}

bool token_is_name(const char *token)
{
    return g_ascii_isalpha(*token) || *token == '_';
}

bool token_among(const char *token, const char *words)
{
    size_t length = strlen(token);
    for (const char *at = words; length > 0 && (at = strstr(at, token)); at++)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

bool tokens_match(const GPtrArray *tokens, int index, const char *pattern)
{
    for (; *pattern; index++) {
        size_t length = strcspn(pattern, " ");
        const char *token = token_at(tokens, index);
        if (strncmp(token, pattern, length) != 0 || token[length] != '\0')
            return false;
        pattern += length + (pattern[length] == ' ');
    }
    return true;
}

typedef struct {
    Arena *arena;
    const GRegex *regex;
    const char *const *defines;
    GPtrArray *tokens;
} Scanner;

static bool scan(const Scanner *scanner, const char *text, int depth)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (depth > DEEPEST_DEFINE ||
        g_regex_match_simple("\\?\\?|<:|:>|<%|%>|%:|\\\\\\s*\\n", text, G_REGEX_RAW, 0))
        return false;
    for (g_regex_match(scanner->regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        char *token = arena_adopt(scanner->arena, g_match_info_fetch(match, 0), g_free);
        const char *const *define = scanner->defines;
        while (define && *define && strcmp(*define, token) != 0)
            define += 2;
        if (scanner->tokens->len > MOST_TOKENS || (define && *define && !scan(scanner, define[1], depth + 1)))
            return false;
        if (!(define && *define) && !g_str_has_prefix(token, "//") && !g_str_has_prefix(token, "/*"))
            g_ptr_array_add(scanner->tokens, token);
    }
    return true;
}

GPtrArray *program_tokens(Arena *arena, const Program *program)
{
    for (const char *const *define = program->defines; define && *define; define += 2)
        if (strchr(*define, '('))
            return NULL;
    g_autoptr(GRegex) regex = g_regex_new("//[^\\n]*|/\\*.*?\\*/" /* comments */
                                          "|\"(?:[^\"\\\\\\n]|\\\\.)*\"|'(?:[^'\\\\\\n]|\\\\.)*'" /* text */
                                          "|\\.?[0-9](?:[eEpP][-+]|[\\w.])*|\\w+" /* numbers, names */
                                          "|<<=|>>=|\\+\\+|--|<<|>>|&&|\\|\\||->|##|[-+*/%&|^<>=!]=|\\S",
                                          G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
    Scanner scanner = {arena, regex, program->defines, arena_list(arena)};
    return scan(&scanner, program->text, 0) ? scanner.tokens : NULL;
}
