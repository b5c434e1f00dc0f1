/* Two passes a step: the flux of rain, and the rest in place. The first step reads the inputs. */
enum { AREA = H * W };

RUN(float rain[40][AREA], float cloud[40][AREA], float vapour[40][AREA], float heat[40][AREA], float *density, float *pressure,
    float o[40][AREA])
{
    SCRATCH(float, qc2, 40, [AREA]);
    SCRATCH(float, qv2, 40, [AREA]);
    SCRATCH(float, t2, 40, [AREA]);
    SCRATCH(float, flux, 41, [AREA]);
    LINE(x, AREA, flux[40][x] = 0);
    for (int s = 0; s < 4; s++) {
        float(*qr1)[AREA] = s ? o : rain, (*qc1)[AREA] = s ? qc2 : cloud, (*qv1)[AREA] = s ? qv2 : vapour, (*t1)[AREA] = s ? t2 : heat;
        EACH(k, 40, x, AREA, flux[k][x] = 36.34f * powf(0.001f * density[k] * qr1[k][x], 1.1364f) * sqrtf(density[0] / density[k]));
        EACH(k, 40, x, AREA, {
            float air = 0.001f * density[k], qr = qr1[k][x], qc = qc1[k][x], qv = qv1[k][x], t = t1[k][x];
            float left = (qc - 0.005f * fmaxf(qc - 0.001f, 0)) / (1 + 11 * powf(qr, 0.875f));
            float wet = fmaxf(qr + qc - left + 0.025f * (flux[k + 1][x] - flux[k][x]) / air, 0);
            float full = 3.8f / pressure[k] * expf(17.27f * (t - 273) / (t - 36));
            float excess = (qv - full) / (1 + full * 1.02e7f / ((t - 36) * (t - 36)));
            float rate = (1.6f + 124.9f * powf(air * wet, 0.2046f)) * powf(air * wet, 0.525f) / (2.55e6f / (pressure[k] * full) + 5.4e5f);
            float dried = fminf(5 * rate * fmaxf(full - qv, 0) / (air * full), fminf(fmaxf(-excess - left, 0), wet));
            float condensed = fmaxf(excess, -left);
            t2[k][x] = t + 2492.5f * (condensed - dried), qv2[k][x] = fmaxf(qv - condensed + dried, 0);
            qc2[k][x] = left + condensed, o[k][x] = wet - dried;
        });
    }
}
