/* A pass a step for the charge of each part of the particles, small ones for the field, and one for the push. */
enum { SHARE = 32768, PARTS = (N + SHARE - 1) / SHARE };
#ifdef __CUDACC__
#define SHARED __shared__
#define MEET __syncthreads()
#define PARTICLES ALONG
#define ADD(to, value) atomicAdd(&to, value)
#else
#define SHARED
#define MEET
#define PARTICLES(i, count) for (int i = 0; i < (count); i++)
#define ADD(to, value) to += value
#endif

RUN(float *places, float *speeds, float *o)
{
    SCRATCH(float, moved, N, );
    SCRATCH(float, parts, PARTS, [1024]);
    SCRATCH(float, density, 1024, );
    SCRATCH(float, field, 1024, );
    for (int s = 0; s < 4; s++) {
        float *p = s ? moved : places, *v = s ? o : speeds;
        BY_ROW(part, PARTS, {
            SHARED float own[1024];
            ALONG(k, 1024) own[k] = 0;
            MEET;
            PARTICLES(i, min(SHARE, N - part * SHARE)) {
                float place = p[part * SHARE + i], past = place - (int)place;
                ADD(own[(int)place & 1023], 1 - past);
                ADD(own[((int)place + 1) & 1023], past);
            }
            MEET;
            ALONG(k, 1024) parts[part][k] = own[k];
        });
        BY_ROW(k, 1024, {
            float total = 0;
            ALONG(part, PARTS) total += parts[part][k];
            density[k] = TOTAL(total) * (1024.f / N);
        });
        BY_ROW(once, 1, {
            SHARED float charge[1024], enclosed[1024];
            float total = 0, level = 0;
            ALONG(k, 1024) total += density[k];
            float ions = TOTAL(total) / 1024;
            ALONG(k, 1024) charge[k] = density[k] - ions;
            MEET;
            ALONG(first, 1) {
                float running = 0;
                for (int k = 0; k < 1024; k++)
                    enclosed[k] = running += charge[k];
            }
            MEET;
            ALONG(k, 1024) level += enclosed[k];
            level = TOTAL(level) / 1024;
            ALONG(k, 1024) field[k] = enclosed[k] - charge[k] / 2 - level;
        });
        LINE(i, N, {
            int left = (int)p[i];
            float past = p[i] - left, speed = v[i] + 0.1f * ((1 - past) * field[left & 1023] + past * field[(left + 1) & 1023]);
            float place = p[i] + speed;
            o[i] = speed, moved[i] = place - 1024 * floorf(place * (1.f / 1024));
        });
    }
}
