#include "suite.h"

#include <CUnit/Basic.h>
#include <string.h>

int suite_run(const char *name, CU_TestInfo *tests, const char *only)
{
    if (CU_initialize_registry() != CUE_SUCCESS)
        return 1;
    CU_pSuite suite = CU_add_suite(name, NULL, NULL);
    for (CU_TestInfo *test = tests; test->pName; test++)
        if (!only || strcmp(only, test->pName) == 0)
            CU_add_test(suite, test->pName, test->pTestFunc);
    CU_basic_set_mode(CU_BRM_VERBOSE);
    CU_basic_run_tests();
    int status = CU_get_number_of_failures() > 0 || CU_get_number_of_tests_run() == 0;
    CU_cleanup_registry();
    return status;
}

void suite_assert_int(gint64 got, gint64 want, const char *what, const char *file, unsigned line)
{
    g_autofree char *message =
        g_strdup_printf("%s is %" G_GINT64_FORMAT ", not %" G_GINT64_FORMAT, what, got, want);
    CU_assertImplementation(got == want, line, message, file, "", CU_FALSE);
}

void suite_assert_text(const char *got, const char *want, gboolean whole, const char *file, unsigned line)
{
    gboolean passed = got && (whole ? strcmp(got, want) == 0 : strstr(got, want) != NULL);
    g_autofree char *message =
        g_strdup_printf("got:\n%s\nwanted%s:\n%s", got ? got : "(null)", whole ? "" : " in it", want);
    CU_assertImplementation(passed, line, message, file, "", CU_FALSE);
}
