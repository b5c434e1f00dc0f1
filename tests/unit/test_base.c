#include "base/error.h"
#include "base/number.h"
#include "ir/box_index.h"
#include "suite.h"

#include <math.h>

static Number stored(Number number, Scalar scalar)
{
    uint64_t bytes;
    number_store(number, scalar, &bytes);
    return number_load(scalar, &bytes);
}

static void stores_round_to_even_and_saturate(void)
{
    ASSERT_INT(stored(number_float(2.5), SCALAR_UCHAR).i, 2);
    ASSERT_INT(stored(number_float(-3.5), SCALAR_INT).i, -4);
    ASSERT_INT(stored(number_float(1e30), SCALAR_SHORT).i, 32767);
    ASSERT_INT(stored(number_float(NAN), SCALAR_LONG).i, 0);
    ASSERT_INT(stored(number_int(-1), SCALAR_ULONG).i, 0);
    ASSERT_INT(stored(number_uint(UINT64_MAX), SCALAR_LONG).i, INT64_MAX);
    uint64_t bytes;
    CU_ASSERT_TRUE(number_store(number_float(255), SCALAR_UCHAR, &bytes));
    CU_ASSERT_FALSE(number_store(number_int(256), SCALAR_UCHAR, &bytes));
    CU_ASSERT_FALSE(number_store(number_float(0.5), SCALAR_INT, &bytes));
}

static void every_half_survives_text(void)
{
    int changed = 0;
    for (uint16_t bits = 0; bits <= 0x7c00; bits++) {
        char text[NUMBER_TEXT_SIZE];
        uint16_t back;
        number_text(number_load(SCALAR_HALF, &bits), SCALAR_HALF, text);
        number_store(number_float(g_ascii_strtod(text, NULL)), SCALAR_HALF, &back);
        changed += back != bits;
    }
    ASSERT_INT(changed, 0);
}

static void records_have_opencl_layout(void)
{
    Field fields[] = {
        {"id", type_parse("uchar"), 1}, {"at", type_parse("float3"), 2}, {"n", type_parse("int"), 1}};
    Record record = {"Body", fields, 3};
    record_lay_out(&record);
    Type type = {.kind = TYPE_RECORD, .record = &record};
    ASSERT_INT(record.size, 64);
    ASSERT_INT(type_part_count(type), 8);
    ASSERT_INT(type_part(type, 5).offset, 36);
}

static void errors_show_the_line_and_the_fix(void)
{
    SourceFile file = {"g.xml", "one\r\n  <map>gian</map>\r\n"};
    Suggestion suggestion = {.word = "gian"};
    suggestion_offer(&suggestion, "offset");
    suggestion_offer(&suggestion, "gain");
    g_autofree char *hint = suggestion_text(&suggestion);
    g_autoptr(GError) error = NULL;
    fail_at(&error, ERROR_GRAPH, (Where){&file, 2, 8}, "unknown name%s", hint);
    ASSERT_TEXT(error->message, "g.xml:2: error: unknown name\n"
                                "    2 |   <map>gian</map>\n"
                                "      |        ^\n"
                                "  did you mean 'gain'?");
}

static void the_box_index_agrees_with_a_full_search(void)
{
    enum { MOST = 300 };
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    Span spans[MOST][2];
    const Span *boxes[MOST];
    for (int i = 0; i < MOST; i++) {
        for (int axis = 0; axis < 2; axis++) {
            int lo = g_rand_int_range(rand, 0, 100);
            spans[i][axis] = (Span){lo, lo + g_rand_int_range(rand, 0, 20)};
        }
        boxes[i] = spans[i];
    }
    for (int count = 0; count < MOST; count++) {
        g_autoptr(Arena) arena = arena_new();
        g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(int));
        box_index_find(box_index_new(arena, 2, boxes, count), boxes[count], MOST, found);
        int want = 0;
        for (int i = 0; i < count; i++)
            want += box_intersect(2, boxes[i], boxes[count], NULL);
        ASSERT_INT(found->len, want);
    }
}

SUITE(TEST(stores_round_to_even_and_saturate), TEST(every_half_survives_text),
      TEST(records_have_opencl_layout), TEST(errors_show_the_line_and_the_fix),
      TEST(the_box_index_agrees_with_a_full_search))
