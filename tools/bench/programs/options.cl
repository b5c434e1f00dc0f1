/* The prices of European options. */
typedef struct { float price, strike, years; } Option;

float normal(float d)
{
    const float k = 1.0f / (1.0f + 0.2316419f * fabs(d));
    float tail = 0.39894228f * exp(-0.5f * d * d) *
                 k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
    return d > 0 ? 1.0f - tail : tail;
}

kernel void value(global const Option *options, global float *call, global float *put, uint n)
{
    const float rate = 0.02f, volatility = 0.3f;
    for (uint i = get_global_id(0); i < n; i += get_global_size(0)) {
        Option it = options[i];
        float spread = volatility * sqrt(it.years), discounted = it.strike * exp(-rate * it.years);
        float d = (log(it.price / it.strike) + (rate + 0.5f * volatility * volatility) * it.years) / spread;
        call[i] = it.price * normal(d) - discounted * normal(d - spread);
        put[i] = discounted * normal(spread - d) - it.price * normal(-d);
    }
}

kernel void straddle(global const float *call, global const float *put, global float *both, uint n)
{
    if (get_global_id(0) < n)
        both[get_global_id(0)] = call[get_global_id(0)] + put[get_global_id(0)];
}
