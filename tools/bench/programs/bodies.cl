/* The pull of every body on every other. */
kernel void pull(global const float4 *bodies, global float4 *pulls, int n)
{
    int i = get_global_id(0);
    if (i >= n) return;
    float4 own = bodies[i], sum = (float4)(0);
    for (int j = 0; j < n; j++) {
        float4 other = bodies[j];
        float3 way = other.xyz - own.xyz;
        float near = rsqrt(dot(way, way) + 0.01f);
        sum.xyz += other.w * near * near * near * way;
    }
    pulls[i] = sum;
}
