/* What a user is told about a wrong graph. */
#include "lang/expand/expand.h"
#include "suite.h"

#include <string.h>

#define A "<input name='a' type='float' shape='10'/><input name='m' type='float' shape='4, 6'/>"
#define O "<output name='o' type='float' shape='10'/>"
#define K "<kernel global='1'><source>kernel void k(global float *y) {}</source>"

static char *message_of(const char *body)
{
    g_autofree char *text = g_strdup_printf("<graph>%s\n</graph>", body);
    g_autoptr(GError) error = NULL;
    g_autoptr(Document) document = document_parse(text, "g.xml", &error);
    Graph *graph = document ? graph_expand(document, NULL, EXPAND_CHECK, &error) : NULL;
    if (graph)
        arena_free(graph->arena);
    CU_ASSERT(!error || error->code == ERROR_GRAPH);
    return g_strdup(error ? error->message : "");
}

static void shows_the_line_the_place_and_the_fix(void)
{
    g_autofree char *overlap =
        message_of(O "\n<map name='low' out='o[:6]'>1</map>\n<map name='high'\n out='o[5:]'>2</map>");
    ASSERT_TEXT(overlap, "g.xml:3: error: map 'high' and map 'low' (line 2) overlap: both write o[5:6]\n"
                         "    3 | <map name='high'\n"
                         "      | ^\n"
                         "  each element has one writer: change a region, or write to a new name");
    g_autofree char *name = message_of("<param name='gain' default='1'/><!-- <map> -->\n<map "
                                       "out='t'><![CDATA[1 < 2]]> +\n(1 &lt; gian)</map>");
    ASSERT_TEXT(name, "g.xml:3: error: unknown name 'gian'\n"
                      "    3 | (1 &lt; gian)</map>\n"
                      "      |         ^\n"
                      "  did you mean 'gain'?");
    g_autofree char *copy = message_of(O "<for var='i' to='99'>\n<map out='o[i]'>1</map>\n</for>");
    ASSERT_TEXT(copy, "g.xml:2: error: the index 10 is outside 'o', whose axis 0 has size 10\n"
                      "    2 | <map out='o[i]'>1</map>\n"
                      "      |             ^\n"
                      "  its shape is (10)\n"
                      "  where i = 10");
}

static int count_errors(const char *message)
{
    int count = 0;
    for (; (message = strstr(message, ": error: ")); message++)
        count++;
    return count;
}

/* Each graph has one mistake, so it must give one error. */
static void names_each_mistake_once(void)
{
    static const char *const cases[][2] = {
        {"<map out='o'>1 < 2</map>", "write &lt;"},
        {"<map out='o'>a<b</map>", "write &lt;"},
        {"<assert test='1 < 2'/>", "write &lt; for '<'"},
        {"<map out='o'>1 & 2</map>", "write &lt; or &amp;"},
        {"<map out='o'>a[b[0]]>1</map>", "put a space before the '>'"},
        {"<mapp out='o'>1</mapp>", "did you mean 'map'?"},
        {"<map ot='o'>1</map>", "did you mean 'out'?"},
        {"<carry name='a' init='b' next='c'/>", "it belongs directly inside <repeat>"},
        {"<map out='o' border='clmp'>1</map>", "did you mean 'clamp'?"},
        {"<map out='o'/>", "needs an expression"},
        {"<map out='o'>1 &amp;&amp; 2</map>", "write 'and'"},
        {K "<define name='D' value='{1, 2}'/></kernel>", "write {{ and }} for plain braces"},
        {"<map out='o'>0,5</map>", "written with a point"},
        {"<map out='o'>(1</map>", "expected ')', but the expression ends"},
        {A "<map out='o'>a[::0]</map>", "the step of a slice cannot be 0"},
        {A "<map out='o'>sqr(a)</map><map out='p'>o</map>", "did you mean 'sqrt'?"},
        {A "<map out='o'>sum(a)</map>", "<reduce op=\"sum\""},
        {A "<map out='o'>a + m</map>", "'m' has the shape (4, 6), which does not broadcast with (10)"},
        {A "<map out='o'>a ^ 2</map>", "a power is written **"},
        {A "<map out='o'>a[-11:]</map>", "the bound -11 is outside 'a'"},
        {A "<map out='o'>a[:5 / 2]</map>", "a whole number is needed here, but the value is 2.5"},
        {A "<map out='o'>a[1, 2]</map>", "too many subscripts for 'a'"},
        {A O "<map out='o'>a * 1j</map>", "cannot convert cfloat to float"},
        {"<map out='o'>1j / float2(1, 2)</map>", "cannot combine a complex number and float2"},
        {A O "<map out='o'>m</map>", "a value of shape (4, 6) does not fit 'o'"},
        {A "<map out='o' index='y, x'>m[x, y]</map>", "the shape of 'o' is not known"},
        {A "<map out='o' index='y, x'>m[y, x] + a</map>", "needs 1 subscript, not 0"},
        {A "<map out='o' index='i'>a[i] + a[-1]</map>", "never counted from the end"},
        {A "<map out='o' index='i'>a[i] + a[i / 2]</map>", "a subscript must be an integer"},
        {A "<map out='a'>1</map>", "'a' is an input, so no node can write it"},
        {A "<buffer name='t' shape='a[0]'/>", "'a' is only known on the device"},
        {A "<let name='a' value='1'/>", "'a' is declared twice"},
        {"<let name='x' value='1 // 0'/><let name='y' value='x'/>", "division by zero"},
        {"<let name='x' value='2 ** 63'/>", "does not fit in 64 bits"},
        {"<let name='x' value='y'/><let name='y' value='x'/>", "there is a cycle: x -> y -> x"},
        {"<param name='p' type='uchar' default='300'/>", "cannot hold 300"},
        {"<param name='p' type='float32' default='1'/>", "did you mean 'float'?"},
        {"<const name='c' type='int' shape='2'>1 2 3</const>",
         "has 3 numbers, but the shape (2) of int needs 2"},
        {"<const name='c' type='int'>1.5</const>", "the type int cannot hold 1.5"},
        {"<buffer name='b' type='int' shape='2 ** 31, 2 ** 31'/>", "is too large"},
        {"<assert test='1 > 2'> it must </assert>", "assertion failed: it must"},
        {O "<map out='o[:6]'>1</map>", "no node writes o[6:10]"},
        {"<output name='o' type='int' shape='4, 6'/><map out='o[:2]'>1</map><map out='o[2:, :3]'>1</map>",
         "no node writes o[2:4, 3:6]"},
        {O "<buffer name='t' type='int' shape='10'/><map out='t[1:]'>1</map><map out='o'>t</map>",
         "no node writes t[0:1], which map 'o' reads"},
        {A "<output name='result'/><map out='reslt'>a</map>", "a node writes 'reslt': did you mean 'result'"},
        {"<output name='o'/><map out='o[:5]'>1</map>", "must declare its type and shape"},
        {O "<map name='ping' out='t'>u</map><map name='pong' out='u'>t</map><map out='o'>t</map>",
         "cycle: ping -> pong -> ping"},
        {O "<map name='ping' out='o[:5]'>o[5:]</map><map name='pong' out='o[5:]'>o[:5]</map>",
         "cycle: ping -> pong -> ping"},
        {A O "<map out='o'>a</map>\n<reduce name='total' op='argmax' in='a' out='o[0]'/>",
         "g.xml:2: error: node 'total: o[0]' and map 'o' (line 1) overlap"},
        {O "<for var='i' to='9'><map out='o'>i</map></for>", "put the variable of the <for>"},
        {"<for var='i' to='2'><map out='t'>i</map></for><map out='o'>t</map>",
         "a plain name belongs to one copy"},
        {O "<for var='i' to='size(t)'><map out='v{i}'>1</map></for><map out='t'>nope</map><map "
           "out='o'>v0</map>",
         "unknown name 'nope'"},
        {O "<repeat count='3'><map out='o'>1</map></repeat>", "at every step of the <repeat>"},
        {O "<repeat count='11' var='t'><map out='o[t]'>1</map></repeat>",
         "the index 10, which the loop reaches"},
        {O "<repeat count='20' var='t'><map out='o[t // 2]'>1</map></repeat>", "at more than one step"},
        {O "<repeat count='5' var='t'><map out='o[t]'>1</map></repeat>", "no node writes o[5:10]"},
        {O "<repeat count='10' var='t'><map out='o[t]'>o[t - 1]</map></repeat>",
         "pass values between steps with <carry>"},
        {A "<repeat count='3' var='t'><map out='b'>a[:t]</map></repeat>", "one size at every step"},
        {"<repeat count='3' var='t'><buffer name='b' shape='t'/></repeat>", "the same at every step"},
        {A "<repeat count='3' until='a > 0'/>", "a test needs one value"},
        {A "<repeat count='3'><carry name='u' init='a' next='m'/></repeat>",
         "next must have the type and shape of init"},
        {A "<repeat count='3'><carry name='u' init='a' next='v'/><map out='v'>u</map></repeat><map "
           "out='o'>v</map>",
         "belongs to the body of the <repeat>"},
        {"<output name='o'/>" K "<arg name='y' out='o'/></kernel>", "cannot be inferred from a kernel"},
        {A K "<arg name='y' in='a' value='1'/></kernel>", "needs exactly one of"},
        {A K "<arg name='y' value='a'/></kernel>", "a value can read single elements"},
        {A O K "<arg name='y' in='m' out='o'/></kernel>", "in and out are one array"},
        {K "<arg name='y' sampler='repeat'/></kernel>", "add 'normalized'"},
        {O "<kernel src='absent.cl' global='1'><arg name='y' out='o'/></kernel>",
         "cannot read the kernel source"},
        {"<kernel global='1'><source>kernel void a() {} kernel void b() {}</source></kernel>",
         "the source has a, b"},
        {O "<use graph='gausian'><arg name='out' out='o'/></use>", "did you mean 'gaussian'?"},
        {"<use graph='gaussian'><arg name='sigm' value='1'/></use>", "did you mean 'sigma'?"},
        {"<use graph='transpose'/>", "the used graph needs its input 'in'"},
        {A "<use graph='grey'><arg name='in' in='m'/></use>", "in the graph used at g.xml:1"},
        {"<input name='b' type='int' shape='n'/><output name='o' type='int' shape='n'/><map out='o[:n // "
         "2]'>1</map>",
         "note: this assumes n=96"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *message = message_of(cases[i][0]);
        ASSERT_CONTAINS(message, cases[i][1]);
        ASSERT_TEXT(count_errors(message) == 1 ? "" : message, "");
    }
}

static void reports_independent_mistakes_together(void)
{
    g_autofree char *message =
        message_of(A O "<map out='p'>nope</map><map out='q'>a[10]</map><map out='r'>p + q</map>"
                       "<map out='o[:6]'>1</map><map out='o[5:]'>1</map>");
    ASSERT_INT(count_errors(message), 3);
    g_autofree char *mixed =
        message_of("<input name='a' typ='int' shape='n'/><mapp out='p'>1</mapp><map out='q'>1 +</map>"
                   "<map out='r' shape='n'>a + p + q</map><map out='s'>nope</map>");
    ASSERT_INT(count_errors(mixed), 4);
    ASSERT_CONTAINS(mixed, "unknown name 'nope'");
}

static void sizes_that_are_assumed_raise_no_errors(void)
{
    static const char *const cases[] = {
        "<input name='a' shape='n'/><input name='b' shape='m'/><map out='o'>a + b</map>",
        "<input name='a' shape='n'/><map out='o'>a[5000]</map>",
        "<input name='a'/><map out='o'>a[1000, 2, 1] &amp; 1</map>",
        "<input name='a'/><map out='o'>a.xyz</map>",
        "<input name='a' shape='h, w, c'/><const name='k' type='float'>1 2 3</const><map out='o'>a * k</map>",
        "<input name='a' shape='n'/><param name='k' type='int'/><assert test='n == 7 * k + 1001'/>",
        "<param name='T' type='type'/><param name='k' type='int'/><map out='o' shape='k - 100'>{T}(1) >> "
        "1</map>",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *message = message_of(cases[i]);
        ASSERT_TEXT(message, "");
    }
}

SUITE(TEST(shows_the_line_the_place_and_the_fix), TEST(names_each_mistake_once),
      TEST(reports_independent_mistakes_together), TEST(sizes_that_are_assumed_raise_no_errors))
