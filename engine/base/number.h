/* A number on the host, and its passage to and from the bytes of a device type. */
#pragma once

#include "base/type.h"

typedef enum { NUMBER_INT, NUMBER_UINT, NUMBER_FLOAT } NumberKind;

/* NUMBER_UINT is used only above INT64_MAX, so that every ulong has one form. */
typedef struct {
    NumberKind kind;
    union {
        int64_t i;
        uint64_t u;
        double f;
    };
} Number;

Number number_int(int64_t value);
Number number_uint(uint64_t value);
Number number_float(double value);
double number_as_double(Number number);
/* Of all 64 bits: a double that holds a small whole number has only zeros in its lower half. */
unsigned number_hash(Number number);

/* Reads one scalar. `bytes` need not be aligned. */
Number number_load(Scalar scalar, const void *bytes);

/* Writes one scalar as a map would store it: an integer type rounds (ties to even) and saturates, and NaN
 * gives 0. Returns false if an integer type could not hold the value exactly. */
bool number_store(Number number, Scalar scalar, void *bytes);

/* The shortest text that reads back as the same value of `scalar`, in any locale. Returns `text`. */
enum { NUMBER_TEXT_SIZE = 40 };
const char *number_text(Number number, Scalar scalar, char text[NUMBER_TEXT_SIZE]);
