#include "fft_tables.h"

#include <complex.h>
#include <math.h>

typedef double complex Complex;

/* exp(-2 pi i power / length). Quarter turns are exact. */
static Complex root_of_unity(int64_t power, int64_t length)
{
    int64_t quarters = (4 * power + length / 2) / length;
    double angle = M_PI_2 * (double)(4 * power - quarters * length) / (double)length;
    const Complex turns[] = {1, -I, -1, I};
    return turns[quarters % 4] * (cos(angle) - sin(angle) * I);
}

static void add_root(GArray *table, int64_t power, int64_t length)
{
    Complex root = root_of_unity(power, length);
    g_array_append_val(table, root);
}

int long_twiddle_bits(const Pass *pass)
{
    return pass->done > 1 ? (int)g_bit_storage((gulong)(pass->done * pass->points)) / 2 : 0;
}

/* Transforms the n points in[0], in[step], … where `roots` are those of n * step. */
static void transform_on_host(Complex *out, const Complex *in, int64_t n, int64_t step, const Complex *roots)
{
    for (int64_t k = 0; n % 2 == 1 && k < n; k++) {
        out[k] = 0;
        for (int64_t r = 0; r < n; r++)
            out[k] += in[r * step] * roots[r * k % n * step];
    }
    if (n % 2 == 1)
        return;
    transform_on_host(out, in, n / 2, 2 * step, roots);
    transform_on_host(out + n / 2, in + step, n / 2, 2 * step, roots);
    for (int64_t k = 0; k < n / 2; k++) {
        Complex odd = out[k + n / 2] * roots[k * step];
        out[k + n / 2] = out[k] - odd;
        out[k] += odd;
    }
}

static void add_chirp(GArray *table, int64_t length, int64_t n)
{
    g_array_set_size(table, (guint)(3 * n));
    g_autofree Complex *filter = g_new0(Complex, n);
    for (int64_t k = 0; k < length; k++) {
        add_root(table, k * k % (2 * length), 2 * length);
        filter[k] = filter[(n - k) % n] = conj(g_array_index(table, Complex, 3 * n + k)) / (double)n;
    }
    transform_on_host(&g_array_index(table, Complex, 2 * n), filter, n, 1, &g_array_index(table, Complex, n));
}

Region new_twiddles(Steps *steps, const Pass *pass)
{
    g_autoptr(GArray) table = g_array_new(false, false, sizeof(Complex));
    int64_t n = pass->points, done = 1, length = pass->done * n, low = (int64_t)1 << long_twiddle_bits(pass);
    for (int i = 0; i < pass->radices.count; done *= pass->radices.at[i++])
        for (int64_t r = 1; r < pass->radices.at[i]; r++)
            for (int64_t k = 0; k < done; k++)
                add_root(table, r * k, done * pass->radices.at[i]);
    add_root(table, 0, 1);
    for (int64_t k = 0; k < n; k++)
        add_root(table, k, n);
    for (int64_t k = 0; (pass->kind == FROM_PAIRS || pass->kind == TO_PAIRS) && k < n; k++)
        add_root(table, k, 2 * n);
    for (int64_t k = 0; pass->done > 1 && k < low; k++)
        add_root(table, k, length);
    for (int64_t k = 0; pass->done > 1 && k < length; k += low)
        add_root(table, k, length);
    if (pass->length < n)
        add_chirp(table, pass->length, n);

    size_t size = scalar_size(pass->scalar), count = 2 * (size_t)table->len;
    g_autofree char *data = g_malloc_n(count, size);
    for (size_t i = 0; i < count; i++)
        number_store(number_float(g_array_index(table, double, i)), pass->scalar, data + i * size);
    return new_table(steps, "twiddles", pass->scalar, (int64_t)count, data);
}

Region new_places(Steps *steps, const Pass *pass)
{
    int64_t n = pass->points, count = n + 1 + pass->radices.count;
    g_autofree int32_t *places = g_new0(int32_t, count);
    for (int64_t point = 0; point < n; point++) {
        int64_t rest = point, size = n;
        for (int i = pass->radices.count; i-- > 0; rest /= pass->radices.at[i]) {
            size /= pass->radices.at[i];
            places[point] += (int32_t)(rest % pass->radices.at[i] * size);
        }
    }
    places[n] = (int32_t)n;
    for (int i = 0; i < pass->radices.count; i++)
        places[n + 1 + i] = (int32_t)pass->radices.at[i];
    return new_table(steps, "places", SCALAR_INT, count, places);
}
