#include "opt/kernels/recognise.h"

#include "opt/kernels/tokens.h"

#include <string.h>

static const char STATEMENTS[] = " if else for while do switch case default break continue return ";
static const char TYPE_WORDS[] = " const unsigned signed bool size_t ptrdiff_t ";
static const char INDEX_TYPES[] = " const unsigned int uint long ulong size_t ";
static const char CHANGES[] = " = += -= *= /= %= &= |= ^= <<= >>= ++ -- ";
static const char FORBIDDEN[] =
    " global local constant private generic static extern typedef struct union enum goto "
    "asm sizeof vec_step barrier printf -> ## ";
static const char PURE_FUNCTIONS[] = " acos acosh acospi asin asinh asinpi atan atan2 atanh atanpi atan2pi "
                                     "cbrt ceil copysign cos cosh cospi erfc erf exp "
                                     "exp2 exp10 expm1 fabs fdim floor fma fmax fmin fmod hypot ilogb ldexp "
                                     "lgamma log log2 log10 log1p logb mad maxmag "
                                     "minmag nan nextafter pow pown powr remainder rint rootn round rsqrt "
                                     "sin sinh sinpi sqrt tan tanh tanpi tgamma trunc "
                                     "abs abs_diff add_sat hadd rhadd clamp clz mad_hi mad_sat max min "
                                     "mul_hi rotate sub_sat upsample popcount mad24 mul24 "
                                     "degrees mix radians step smoothstep sign cross dot distance length "
                                     "normalize isequal isnotequal isgreater "
                                     "isgreaterequal isless islessequal islessgreater isfinite isinf isnan "
                                     "isnormal isordered isunordered signbit any all "
                                     "bitselect select ";

typedef struct {
    const Signature *signature;
    const GPtrArray *tokens;
    int open, close;            /* the body's braces */
    GHashTable *outer;          /* names declared outside any function */
    const char *index;          /* the variable that holds get_global_id(0), or NULL */
    int declared, declared_end; /* the tokens of its declaration */
} Reader;

static bool is_type_word(const char *token)
{
    return type_parse(token).kind == TYPE_NUMBER || token_among(token, TYPE_WORDS);
}

/* Finds the kernel's body, and the names around it that could mean something else inside. */
static const char *survey(Reader *reader, const char *name)
{
    int braces = 0, parentheses = 0, named = -1;
    for (int at = 0; at < (int)reader->tokens->len; at++) {
        const char *token = token_at(reader->tokens, at), *previous = token_at(reader->tokens, at - 1);
        if (*token == '#' || strcmp(token, "_Pragma") == 0 || g_str_has_prefix(token, "__attribute") ||
            strcmp(token, "enum") == 0)
            return "its file has a directive, pragma, attribute or enum before it";
        /* `float (name) = 1` declares a name too, unlike `f(float name)`. */
        if (braces == 0 && token_is_name(token) && (parentheses == 0 || *previous == '('))
            g_hash_table_add(reader->outer, (void *)token);
        if (braces == 0 && parentheses == 0 && strcmp(token, name) == 0)
            named = at;
        named = braces == 0 && *token == ';' ? -1 : named;
        reader->open = braces == 0 && *token == '{' && named >= 0 ? at : reader->open;
        braces += (*token == '{') - (*token == '}');
        parentheses += (*token == '(') - (*token == ')');
        if (braces == 0 && reader->open > 0) {
            reader->close = at;
            return NULL;
        }
    }
    return "its body was not found";
}

/* The tokens that get_global_id(0) takes at `at`, with a cast before it; 0 if it is not there. */
static int global_id_length(const GPtrArray *tokens, int at)
{
    int cast = *token_at(tokens, at) == '(' && token_among(token_at(tokens, at + 1), INDEX_TYPES) &&
                       *token_at(tokens, at + 2) == ')'
                   ? 3
                   : 0;
    return tokens_match(tokens, at + cast, "get_global_id ( 0 )") ? cast + 4 : 0;
}

/* Looks for a whole statement like `int i = get_global_id(0);` that always runs. */
static void find_index(Reader *reader)
{
    const GPtrArray *tokens = reader->tokens;
    for (int start = reader->open + 1; start < reader->close && *token_at(tokens, start) != '{'; start++) {
        int at = start;
        while (token_among(token_at(tokens, at), INDEX_TYPES))
            at++;
        int length = global_id_length(tokens, at + 2);
        if (token_among(token_at(tokens, start - 1), " { ; ") && at > start &&
            tokens_match(tokens, at + 1, "=") && length > 0 && tokens_match(tokens, at + 2 + length, ";")) {
            reader->index = token_at(tokens, at);
            reader->declared = start;
            reader->declared_end = at + 3 + length;
            return;
        }
        if (token_among(token_at(tokens, start), STATEMENTS))
            return;
    }
}

static bool in_call(const GPtrArray *tokens, int at)
{
    for (int depth = 0; at-- > 0 && !token_among(token_at(tokens, at), " { ; ");) {
        depth += (*token_at(tokens, at) == ')') - (*token_at(tokens, at) == '(');
        if (depth < 0)
            return !tokens_match(tokens, at - 1, "for");
    }
    return false;
}

/* Whether the name at `at` is only read there: not assigned, stepped or declared anew. */
static bool is_only_read(const GPtrArray *tokens, int at)
{
    int before = at - 1, after = at + 1;
    while (*token_at(tokens, before) == '(')
        before--;
    while (*token_at(tokens, after) == ')')
        after++;
    const char *previous = token_at(tokens, before);
    return !token_among(token_at(tokens, after), CHANGES) && !token_among(previous, " ++ -- volatile ") &&
           !is_type_word(previous) && (*previous != ',' || in_call(tokens, before));
}

static bool is_pointer(const Reader *reader, const char *name)
{
    for (int i = 0; i < reader->signature->parameter_count; i++)
        if (strcmp(reader->signature->parameters[i].name, name) == 0)
            return reader->signature->parameters[i].kind != PARAMETER_VALUE;
    return false;
}

/* The tokens that `[i]` takes at `at`; 0 if the subscript is anything else. */
static int subscript_length(const Reader *reader, int at)
{
    int inner = reader->index && at > reader->declared && tokens_match(reader->tokens, at + 1, reader->index)
                    ? 1
                    : global_id_length(reader->tokens, at + 1);
    return inner > 0 && *token_at(reader->tokens, at) == '[' &&
                   *token_at(reader->tokens, at + 1 + inner) == ']'
               ? inner + 2
               : 0;
}

static bool is_pure_function(const char *name)
{
    return token_among(name, PURE_FUNCTIONS) || g_str_has_prefix(name, "convert_") ||
           g_str_has_prefix(name, "as_") || g_str_has_prefix(name, "native_") ||
           g_str_has_prefix(name, "half_") || g_str_has_prefix(name, "fast_");
}

static const char *objection_to_token(const Reader *reader, int at)
{
    const GPtrArray *tokens = reader->tokens;
    const char *token = token_at(tokens, at), *previous = token_at(tokens, at - 1);
    bool after_operand = (token_is_name(previous) && !token_among(previous, STATEMENTS)) ||
                         g_ascii_isdigit(*previous) || *previous == ']';
    bool after_cast =
        *previous == ')' && (is_type_word(token_at(tokens, at - 2)) || *token_at(tokens, at - 2) == '*');
    if (strcmp(token, "&") == 0 && !after_operand && (*previous != ')' || after_cast))
        return "it takes an address";
    if (token_among(token, FORBIDDEN) || *token == '"' || g_str_has_prefix(token, "__") ||
        g_str_has_prefix(token, "cldag_"))
        return "it uses more than plain arithmetic";
    if (strcmp(token, "return") == 0 && *token_at(tokens, at + 1) != ';')
        return "it returns an expression";
    if (!token_is_name(token) || *previous == '.' || token_among(token, STATEMENTS) || is_type_word(token))
        return NULL;
    if (g_hash_table_contains(reader->outer, token) && !is_pointer(reader, token))
        return "it uses a name from the rest of its file";
    if (g_str_has_prefix(token, "get_") || (*token_at(tokens, at + 1) == '(' && !is_pure_function(token)))
        return "it calls more than pure built-in functions";
    if (reader->index && strcmp(token, reader->index) == 0 && !is_only_read(tokens, at))
        return "it changes its index";
    return NULL;
}

static const char *translate(const Reader *reader, Elementwise *result)
{
    const GPtrArray *tokens = reader->tokens;
    bool uses_index = false;
    for (int at = reader->open + 1; at < reader->close; at++) {
        const char *token = token_at(tokens, at), *objection;
        bool member = *token_at(tokens, at - 1) == '.';
        if (reader->index && at >= reader->declared && at < reader->declared_end) {
            if (tokens_match(tokens, at, "get_global_id")) {
                token = ELEMENT_ID;
                at += 3;
            }
        } else if (tokens_match(tokens, at, "get_global_id ( 0 )")) {
            token = ELEMENT_ID;
            result->uses_id = true;
            at += 3;
        } else if (tokens_match(tokens, at, "get_global_size ( 0 )")) {
            token = ELEMENT_COUNT;
            result->uses_count = true;
            at += 3;
        } else if ((objection = objection_to_token(reader, at))) {
            return objection;
        } else if (!member && is_pointer(reader, token)) {
            if (subscript_length(reader, at + 1) == 0)
                return "it touches other elements than its work-item's own";
            at += subscript_length(reader, at + 1);
        } else {
            uses_index = uses_index || (reader->index && strcmp(token, reader->index) == 0);
        }
        g_ptr_array_add(result->body, (void *)token);
    }
    result->uses_id = result->uses_id || uses_index;
    return NULL;
}

const Elementwise *recognise_elementwise(Arena *arena, const Entry *entry)
{
    Elementwise *result = ARENA_NEW(arena, Elementwise, 1);
    g_autoptr(GHashTable) outer = g_hash_table_new(g_str_hash, g_str_equal);
    Reader reader = {entry->signature, program_tokens(arena, entry->program), .outer = outer};
    result->body = arena_list(arena);
    if (entry->program->options && *entry->program->options)
        result->objection = "it has compiler options";
    else if (!reader.tokens)
        result->objection = "its text needs the preprocessor";
    else
        result->objection = survey(&reader, entry->name);
    if (!result->objection) {
        find_index(&reader);
        result->objection = translate(&reader, result);
    }
    return result;
}
