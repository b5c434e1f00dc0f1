/* Stands in for libFuzzer in the tests: feeds a target each file of a folder, and then seeded mutations of
 * it. */
#include "fuzz.h"

#include "io/pattern.h"

#include <string.h>

enum { MUTATIONS = 2000, MOST_EDITS = 3, LONGEST_PIECE = 12 };

static void edit(GString *bytes, GRand *random)
{
    static const char *const words[] = {"0", "9", "-1", "99999999999999999999", "\n", "\"", ",", "(", "["};
    gssize at = g_rand_int_range(random, 0, (int)bytes->len),
           from = g_rand_int_range(random, 0, (int)bytes->len);
    gssize length = g_rand_int_range(random, 1, LONGEST_PIECE);
    switch (g_rand_int_range(random, 0, 6)) {
    case 0: bytes->str[at] = (char)g_rand_int(random); break;
    case 1: bytes->str[at] = bytes->str[from]; break;
    case 2: g_string_truncate(bytes, (gsize)at); break;
    case 3: g_string_erase(bytes, at, MIN(length, (gssize)bytes->len - at)); break;
    case 4: g_string_insert_len(bytes, at, bytes->str + from, MIN(length, (gssize)bytes->len - from)); break;
    default: g_string_insert(bytes, at, words[g_rand_int_range(random, 0, G_N_ELEMENTS(words))]);
    }
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 2);
    g_autofree char *pattern = g_build_filename(argv[1], "*", NULL);
    g_autoptr(GPtrArray) seeds = pattern_expand(pattern, NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    REQUIRE(seeds);
    FOR_EACH (const char, path, seeds) {
        g_autofree char *seed = NULL;
        gsize size = 0;
        REQUIRE(g_file_get_contents(path, &seed, &size, NULL));
        for (guint i = 0; i < MUTATIONS / seeds->len; i++) {
            g_autoptr(GString) bytes = g_string_new_len(seed, (gssize)size);
            for (guint edits = i % (MOST_EDITS + 1); edits > 0 && bytes->len > 0; edits--)
                edit(bytes, random);
            LLVMFuzzerTestOneInput((const uint8_t *)bytes->str, bytes->len);
        }
    }
    return 0;
}
