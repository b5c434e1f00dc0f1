#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"input.csv", "input.tsv", "input.txt"};
    g_autofree char *path = fuzz_save(names[size % G_N_ELEMENTS(names)], data, size);
    Field fields[] = {{"x", type_parse("cfloat"), 1}, {"y", type_parse("int"), 1}};
    Record record = {"Point", fields, G_N_ELEMENTS(fields)};
    record_lay_out(&record);
    const Type types[] = {{0}, type_parse("float2"), {.kind = TYPE_RECORD, .record = &record}};
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        fuzz_array_file(path, &(Declared){types[i]}, i == 1 ? "copy.npy" : "copy.csv");

    g_autofree char *columns = g_strconcat(path, ":y,x[::-1]", NULL);
    array_free(array_read(columns, &(Declared){type_parse("float")}, NULL));

    g_autoptr(Ragged) ragged = ragged_read(path, NULL, NULL);
    if (ragged)
        REQUIRE(((int64_t *)ragged->offsets->data)[ragged->shapes->shape.dims[0]] ==
                ragged->values->shape.dims[0]);
    return 0;
}
