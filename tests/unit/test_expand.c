/* The graphs that documents expand to. */
#include "lang/expand/expand.h"
#include "suite.h"

#include <inttypes.h>

typedef struct {
    Document *document;
    Graph *graph;
    GError *error;
} Expanded;

static void expanded_clear(Expanded *expanded)
{
    if (expanded->graph)
        arena_free(expanded->graph->arena);
    document_free(expanded->document);
    g_clear_error(&expanded->error);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Expanded, expanded_clear)

static Expanded expand(const char *body, const Bindings *bindings, ExpandMode mode)
{
    g_autofree char *text = g_strdup_printf("<graph>%s</graph>", body);
    Expanded expanded = {0};
    expanded.document = document_parse(text, "g.xml", &expanded.error);
    expanded.graph =
        expanded.document ? graph_expand(expanded.document, bindings, mode, &expanded.error) : NULL;
    return expanded;
}

static Expanded expand_well(const char *body)
{
    Expanded expanded = expand(body, NULL, EXPAND_RUN);
    ASSERT_TEXT(expanded.error ? expanded.error->message : "", "");
    CU_ASSERT_PTR_NOT_NULL_FATAL(expanded.graph);
    return expanded;
}

static const Node *node_at(const Expanded *expanded, int place)
{
    return expanded->graph->nodes->pdata[place];
}

static void host_numbers_are_pythons(void)
{
    static const struct {
        const char *text;
        double value;
    } cases[] = {
        {"7/2", 3.5},
        {"-7//2", -4},
        {"-7%3", 2},
        {"7%-3", -2},
        {"7.5//2", 3},
        {"-2**2", -4},
        {"2**3**2", 512},
        {"2**-1", 0.5},
        {"1|6&amp;3^8", 11},
        {"1+2*3&lt;&lt;1", 14},
        {"(3>2>2)", 0},
        {"(0 or 5)", 5},
        {"(0 and 1//0)", 0},
        {"(not 1 == 2)", 1},
        {"(1 if 0 else 2)", 2},
        {"where(1,2,1//0)", 2},
        {"ceil_div(7,2)", 4},
        {"round_up(7,4)", 8},
        {"min(3,1,2)", 1},
        {"uchar(257)", 1},
        {"int(-2.9)", -2},
        {"as_float(0x3fc00000)", 1.5},
        {"clamp(9,0,4)", 4},
        {"1e3+.5f", 1000.5},
        {"0xffffffffffffffff>>63", 1},
        {"1{2*3}", 16},
        {"cos(pi)", -1},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *body =
            g_strdup_printf("<const name='c' type='double' shape=''>%s</const>", cases[i].text);
        g_auto(Expanded) expanded = expand_well(body);
        const Buffer *buffer = expanded.graph->buffers->pdata[0];
        ASSERT_TEXT(*(const double *)buffer->data == cases[i].value ? "" : cases[i].text, "");
    }
}

static void order_of_the_file_does_not_matter_and_chains_stay_together(void)
{
    g_auto(Expanded) expanded = expand_well(
        "<map out='p'>b1</map><map out='q'>a1</map><map out='a1'>a0</map><map out='b1'>b0</map>"
        "<map out='a0' shape='n'>1</map><for var='i' to='dim(a0, 0) - 2'><map out='b{i}'>1.0</map></for>"
        "<let name='n' value='m + 1'/><param name='m' default='2'/><output name='q'/>");
    g_autoptr(GString) names = g_string_new(NULL);
    FOR_EACH (const Node, node, expanded.graph->nodes)
        g_string_append_printf(names, "%s ", node->name);
    ASSERT_TEXT(names->str, "b0 b1 p a0 a1 q ");
    const Buffer *output = expanded.graph->outputs->pdata[0];
    ASSERT_TEXT(type_name(output->type), "int");
    ASSERT_INT(output->shape.dims[0], 3);
}

static void subscripts_become_lines_with_a_tight_reach(void)
{
    g_auto(Expanded) expanded =
        expand_well("<input name='a' type='uchar' shape='10, 300'/><param name='r' type='int' default='2'/>"
                    "<map out='o' index='y, x' shape='3, 5'>a[2 * y + r, 4 - x] + a[r + y * 2, -x + 4] + a[y "
                    "- 1, x // 2] + a[7, a[y, x]]</map>");
    const Stage *stage = node_at(&expanded, 0)->stage;
    g_autoptr(GString) text = g_string_new(NULL);
    for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++) {
        for (int axis = 0; axis < 2; axis++) {
            Subscript at = read->at[axis];
            g_string_append_printf(text, "%" PRId64 "%+" PRId64 "%s%s in %" PRId64 ":%" PRId64 "%s", at.scale,
                                   at.offset, at.value < 0 ? "" : "+v", at.border ? " clamp" : "",
                                   read->region.reach[axis].lo, read->region.reach[axis].hi,
                                   axis ? "\n" : ", ");
        }
    }
    ASSERT_TEXT(text->str, "2+2 in 2:7, -1+4 in 0:5\n"
                           "1-1 clamp in 0:2, 0+0+v in 0:3\n"
                           "1+0 in 0:3, 1+0 in 0:5\n"
                           "0+0 in 7:8, 0+0+v in 0:256\n");
}

static void only_literals_are_constants_and_large_domains_have_long_indices(void)
{
    g_auto(Expanded) expanded = expand_well(
        "<let name='k' value='3'/><map out='o' index='y, x' shape='65536, 65536'>y * k + 7</map>");
    const Stage *stage = node_at(&expanded, 0)->stage;
    for (const Instr *instr = stage->code; instr < stage->code + stage->code_count; instr++) {
        CU_ASSERT(instr->op != OP_CONST || instr->value.number.i == 7);
        CU_ASSERT(instr->op != OP_UNIFORM || instr->value.number.i == 3);
    }
    ASSERT_TEXT(type_name(stage->writes->region.buffer->type), "long");
}

static void equal_programs_are_one(void)
{
    g_auto(Expanded) expanded =
        expand_well("<for var='i' to='6'><kernel global='1'><source>kernel void k() {}</source><define "
                    "name='N' value='{i % 2 * 1.0}'/></kernel></for>"
                    "<kernel global='1' entry='k'><source>kernel void k() {}</source><define name='N' "
                    "value='1.0'/></kernel>");
    ASSERT_INT(expanded.graph->entries->len, 2);
    ASSERT_TEXT(node_at(&expanded, 0)->kernel->entry->program->defines[1], "0.0");
}

static void assert_binding_fails(const char *name, const char *value, Shape b, ErrorCode code,
                                 const char *message)
{
    g_autoptr(Bindings) bindings = bindings_new();
    bindings_set_input(bindings, "a", type_of(SCALAR_INT), &(Shape){2, {3, 4}}, "a.npy");
    if (b.rank)
        bindings_set_input(bindings, "b", type_of(SCALAR_INT), &b, "b.npy");
    if (name)
        bindings_set_value(bindings, name, value);
    g_auto(Expanded) expanded = expand(
        "<param name='gain' type='int'/><input name='a' shape='h, w'/><input name='b' shape='w, 2 * h'/>",
        bindings, EXPAND_RUN);
    CU_ASSERT_PTR_NOT_NULL_FATAL(expanded.error);
    ASSERT_INT(expanded.error->code, code);
    ASSERT_CONTAINS(expanded.error->message, message);
}

static void bindings_and_data_have_errors_of_their_own(void)
{
    Shape good = {2, {4, 6}};
    assert_binding_fails(NULL, NULL, good, ERROR_USAGE, "the param 'gain' has no value");
    assert_binding_fails("gian", "1", good, ERROR_USAGE, "did you mean 'gain'?");
    assert_binding_fails("gain", "1.5", good, ERROR_USAGE,
                         "gain=1.5: 'gain' is of type int, which cannot hold 1.5");
    assert_binding_fails("gain", "1,5", good, ERROR_USAGE, "written with a point");
    assert_binding_fails("gain", "h", good, ERROR_USAGE, "gain=h: this must be a number");
    assert_binding_fails("gain", "1", (Shape){0}, ERROR_USAGE, "the input 'b' has no data");
    assert_binding_fails("gain", "1", (Shape){2, {5, 6}}, ERROR_DATA, "w is 5 here, but 4 from 'a'");
    assert_binding_fails("gain", "1", (Shape){2, {4, 7}}, ERROR_DATA, "axis 1 must have size 6");
    assert_binding_fails("gain", "1", (Shape){1, {4}}, ERROR_DATA, "b.npy has the shape (4)");
}

static void input_forms_use_what_is_bound_so_far(void)
{
    g_autoptr(Document) document =
        document_parse("<graph><param name='T' type='type' default='short'/><let name='k' value='2 * w'/>"
                       "<input name='a' type='{T}' shape='h, w, k' channels='3'/></graph>",
                       "g.xml", NULL);
    g_autoptr(Bindings) bindings = bindings_new();
    bindings_set_value(bindings, "w", "5");
    InputForm form;
    CU_ASSERT_FATAL(document_input_form(document, bindings, "a", &form, NULL));
    ASSERT_TEXT(type_name(form.type), "short");
    CU_ASSERT(shape_equal(&form.shape, &(Shape){3, {-1, 5, 10}}));
    ASSERT_INT(form.channels, 3);
    CU_ASSERT_FALSE(document_input_form(document, bindings, "w", &form, NULL));
}

static void drawing_keeps_faults_and_the_names_of_sizes(void)
{
    g_auto(Expanded) expanded =
        expand("<input name='a' shape='h, w'/><output name='o' type='int' shape='h'/>"
               "<map out='o'>1</map><map out='o[0]'>2</map><map out='t'>a + u</map><map out='u'>t</map>",
               NULL, EXPAND_DRAW);
    CU_ASSERT_PTR_NOT_NULL_FATAL(expanded.graph);
    CU_ASSERT_FATAL(expanded.graph->faults->len == 2);
    FOR_EACH (const Fault, fault, expanded.graph->faults) {
        ASSERT_INT(fault->kind, fault_at == 0 ? FAULT_OVERLAP : FAULT_CYCLE);
        ASSERT_INT(fault->nodes->len, 2);
    }
    ASSERT_TEXT(node_at(&expanded, 3)->stage->writes->region.buffer->shape_label, "h, w");
}

enum { SIDE = 6, TRIALS = 300 };

/* Adds maps that fill some rows, now and then with a slip, and counts the writers of each cell. */
static void add_band(GRand *random, GString *body, int writers[SIDE][SIDE], int top, int bottom)
{
    for (int left = 0, right; left < SIDE; left = right) {
        right = g_rand_int_range(random, left + 1, SIDE + 1);
        int slip = g_rand_int_range(random, 0, 16), end = CLAMP(right + (slip == 0) - (slip == 1), 0, SIDE);
        g_string_append_printf(body, "<map out='o[%d:%d, %d:%d]'>1</map>\n", top, bottom, left, end);
        for (int y = top; y < bottom; y++)
            for (int x = left; x < end; x++)
                writers[y][x]++;
    }
}

static void overlaps_and_gaps_agree_with_counting_cells(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int outcomes[3] = {0};
    for (int trial = 0; trial < TRIALS; trial++) {
        g_autoptr(GString) body = g_string_new("<output name='o' type='int' shape='6, 6'/>");
        int writers[SIDE][SIDE] = {0}, least = 1, most = 1;
        for (int top = 0, bottom; top < SIDE; top = bottom)
            add_band(random, body, writers, top, bottom = MIN(top + 1 + trial % 2, SIDE));
        for (int cell = 0; cell < SIDE * SIDE; cell++) {
            least = MIN(least, writers[cell / SIDE][cell % SIDE]);
            most = MAX(most, writers[cell / SIDE][cell % SIDE]);
        }
        outcomes[most > 1 ? 2 : least]++;
        g_auto(Expanded) expanded = expand(body->str, NULL, EXPAND_DRAW);
        ASSERT_INT(expanded.graph->faults->len > 0, least != most);
        FOR_EACH (const Fault, fault, expanded.graph->faults)
            for (int64_t y = fault->region.box[0].lo; y < fault->region.box[0].hi; y++)
                for (int64_t x = fault->region.box[1].lo; x < fault->region.box[1].hi; x++)
                    ASSERT_INT(writers[y][x], fault->kind == FAULT_GAP ? 0 : 2);
    }
    CU_ASSERT(outcomes[0] > 10 && outcomes[1] > 10 && outcomes[2] > 10);
}

/* A step for each pair of these would take minutes. */
static void many_readers_of_many_writers_come_after_them(void)
{
    g_auto(Expanded) expanded =
        expand_well("<let name='n' value='30000'/><buffer name='b' type='int' shape='n'/>"
                    "<for var='i' to='n'><map out='t'>b[:i + 1]</map><map out='b[i]'>i</map></for>");
    int64_t written = 0, early = 0;
    FOR_EACH (const Node, node, expanded.graph->nodes) {
        written += node->stage->read_count == 0;
        early += node->stage->read_count == 1 && node->stage->reads->region.box->hi > written;
    }
    ASSERT_INT(written, 30000);
    ASSERT_INT(early, 0);
}

SUITE(TEST(host_numbers_are_pythons), TEST(order_of_the_file_does_not_matter_and_chains_stay_together),
      TEST(subscripts_become_lines_with_a_tight_reach),
      TEST(only_literals_are_constants_and_large_domains_have_long_indices), TEST(equal_programs_are_one),
      TEST(bindings_and_data_have_errors_of_their_own), TEST(input_forms_use_what_is_bound_so_far),
      TEST(drawing_keeps_faults_and_the_names_of_sizes), TEST(overlaps_and_gaps_agree_with_counting_cells),
      TEST(many_readers_of_many_writers_come_after_them))
