"""Users' kernels on both sides of the line between those that may fuse and those that may not.

Each is the body of `k(global const float *a, global const float *b, global float *o, int n)`, with what it
computes on flat arrays, where `o` holds what the output starts as.
"""

import numpy as np

ID = "int i = get_global_id(0);"

KERNELS = [
    # Element-wise.
    (f"{ID} o[i] = a[i] + b[i];", lambda a, b, o, i: a + b),
    ("o[get_global_id(0)] = a[get_global_id(0)] - b[get_global_id(0)];", lambda a, b, o, i: a - b),
    ("const size_t i = get_global_id(0); if (i < n) o[i] = a[i] * b[i];", lambda a, b, o, i: a * b),
    (f"{ID} if (i >= n / 2) return; o[i] = a[i];", lambda a, b, o, i: np.where(i < len(i) // 2, a, o)),
    (f"{ID} if (a[i] > b[i]) o[i] = 1;", lambda a, b, o, i: np.where(a > b, 1, o)),
    (f"{ID} o[i] += a[i]; o[i] *= 2;", lambda a, b, o, i: (o + a) * 2),
    (f"{ID} o[i] = o[i] - b[i];", lambda a, b, o, i: o - b),
    (f"{ID} for (int s = 0; s < i % 3; s++) o[i] = b[i];", lambda a, b, o, i: np.where(i % 3, b, o)),
    (f"{ID} i % 2 && (o[i] = a[i]);", lambda a, b, o, i: np.where(i % 2, a, o)),
    (f"{ID} if (i % 4) {{ }} else o[i] = a[i];", lambda a, b, o, i: np.where(i % 4, o, a)),
    (f"{ID} if (i & 1) goto end; o[i] = b[i]; end:;", lambda a, b, o, i: np.where(i & 1, o, b)),
    (f"{ID} /* o[i + 1] = 0; */ o[i] = i; // a[0]\n", lambda a, b, o, i: i),
    # Loops and casts.
    (f"{ID} int k = (a[i] > b[i]) + 1; while (k != 4) k *= 2; o[i] = k + b[i];", lambda a, b, o, i: 4 + b),
    (
        f"{ID} float x = a[i]; for (int s = 0; s < 3; s++) x += b[i]; o[i] = x;",
        lambda a, b, o, i: a + b + b + b,
    ),
    (f"{ID} o[i] = (float)(uchar)(i * 7) - (char)i;", lambda a, b, o, i: i * 7 % 256 - i.astype("i1")),
    (
        f"{ID} o[i] = fabs(a[i]) < 1e4f ? (int)a[i] / 2 : 0;",
        lambda a, b, o, i: np.where(abs(a) < 1e4, np.trunc(a / 2), 0),
    ),
    # The compiler may contract this one, so NumPy cannot say what it gives; it must not depend on the plan.
    (f"{ID} o[i] = a[i] * b[i] + 0.1f * a[i];", None),
    # Nearly so.
    (f"{ID} o[i] = a[n - 1 - i];", lambda a, b, o, i: a[::-1]),
    (f"{ID} o[i] = a[0] + b[i];", lambda a, b, o, i: a[0] + b),
    (f"{ID} float x = a[i]; i = n - 1 - i; o[i] = x;", lambda a, b, o, i: a[::-1]),
    (f"{ID} float x = b[i]; {{ int i = 0; x += a[i]; }} o[i] = x;", lambda a, b, o, i: b + a[0]),
    (f"{ID} float x = 0; for (int i = 0; i < 1; i++) x = a[i]; o[i] = x;", lambda a, b, o, i: a[0] + 0 * i),
    (f"{ID} float x = b[i]; int *p = &i; *p = n - 1 - i; o[i] = x;", lambda a, b, o, i: b[::-1]),
    (f"{ID} float x = b[i]; (i) ^= i < (n & ~1); o[i] = x;", lambda a, b, o, i: b[i ^ (i < (len(i) & ~1))]),
    (f"{ID} o[i] = i ? (&a[i])[-1] : b[i];", lambda a, b, o, i: np.r_[b[:1], a[:-1]]),
    (f"{ID} a += n - 1 - 2 * i; o[i] = a[i];", lambda a, b, o, i: a[::-1]),
    (f"{ID} o[i] = *a;", lambda a, b, o, i: np.full_like(a, a[0])),
    (f"{ID} o[i] = a[i] + get_global_size(0);", lambda a, b, o, i: a + np.float32(len(i))),
    ("int j = get_global_id(0), i = j / 2; o[j] = a[i];", lambda a, b, o, i: a[i // 2]),
    ("int j = get_global_id(0); uchar i = get_global_id(0); o[j] = a[i];", lambda a, b, o, i: a[i % 256]),
    ("int j = get_global_id(0), i = get_global_id(0) / 3; o[j] = b[i];", lambda a, b, o, i: b[i // 3]),
    (f"{ID} o[i] = a[get_global_id(1)];", lambda a, b, o, i: np.full_like(a, a[0])),
    (
        f"{ID} float *none = 0; o[i] = b[i];\n#define i 0\no[get_global_id(0)] += a[i];",
        lambda a, b, o, i: b + a[0],
    ),
]

REVERSE = f"""kernel void k(global const float *a, global float *o, float s)
{{ {ID} o[i] = a[get_global_size(0) - 1 - i] + s; }}"""
