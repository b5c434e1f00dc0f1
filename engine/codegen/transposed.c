#include "codegen/writer.h"

bool write_transposed(Writer *writer)
{
    (void)writer;
    return false;
}
