/* One pass. */
RUN(float *price, float *strike, float *years, float *o)
{
    LINE(i, N, {
        float spread = 0.3f * sqrtf(years[i]), d1 = (logf(price[i] / strike[i]) + 0.065f * years[i]) / spread;
        o[i] = price[i] * (1 + erff(d1 * 0.70710678f)) / 2 -
               strike[i] * expf(-0.02f * years[i]) * (1 + erff((d1 - spread) * 0.70710678f)) / 2;
    });
}
