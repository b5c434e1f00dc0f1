/* What every unit test program needs. A program ends with SUITE(TEST(one), TEST(another), …). */
#pragma once

#include <CUnit/CUnit.h>
#include <glib.h>

/* Runs the tests, or only the one named `only`. Returns the exit status. */
int suite_run(const char *name, CU_TestInfo *tests, const char *only);

// clang-format off
#define TEST(function) {#function, function}
#define SUITE(...) \
    int main(int argc, char **argv) \
    { \
        CU_TestInfo tests[] = {__VA_ARGS__, CU_TEST_INFO_NULL}; \
        return suite_run(argv[0], tests, argc > 1 ? argv[1] : NULL); \
    }
// clang-format on

/* These show both sides when they fail. */
#define ASSERT_INT(got, want) suite_assert_int((gint64)(got), (gint64)(want), #got, __FILE__, __LINE__)
#define ASSERT_TEXT(got, want) suite_assert_text(got, want, TRUE, __FILE__, __LINE__)
#define ASSERT_CONTAINS(got, part) suite_assert_text(got, part, FALSE, __FILE__, __LINE__)

void suite_assert_int(gint64 got, gint64 want, const char *what, const char *file, unsigned line);
void suite_assert_text(const char *got, const char *want, gboolean whole, const char *file, unsigned line);
