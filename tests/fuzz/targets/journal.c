#include "batch/journal.h"
#include "fuzz.h"

#include <string.h>

/* Whatever the journal believes must stand in the file as a whole line. */
static void check_receipt(const Receipt *receipt, const uint8_t *data, size_t size)
{
    g_autoptr(GString) line = g_string_new("\n");
    receipt_print(line, receipt);
    REQUIRE(memmem(data, size, line->str, line->len));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *path = fuzz_save("1-0.journal", data, size);
    g_autoptr(Journal) journal = journal_new(fuzz_folder());
    g_autoptr(GError) error = NULL;
    if (!journal_load(journal, &error))
        REQUIRE(g_str_has_prefix(error->message, path));
    for (size_t at = 0; at + 1 < size; at++) {
        g_autofree char *word =
            data[at] == ' ' ? g_strndup((const char *)data + at + 1, MIN(size - at - 1, 16)) : NULL;
        const Receipt *receipt = word ? journal_find(journal, g_ascii_strtoull(word, NULL, 16)) : NULL;
        if (receipt)
            check_receipt(receipt, data, size);
    }
    return 0;
}
