/* Diffusion that removes speckle and keeps edges. */
__kernel void gradients(__global float *image, __global float *north, __global float *south, __global float *west,
                        __global float *east, __global float *ease, int h, int w)
{
    int i = get_group_id(0) * 256 + get_local_id(0), row = i / w, column = i % w;
    if (i < h * w) {
        float here = image[i];
        float n = image[max(row - 1, 0) * w + column] - here, s = image[min(row + 1, h - 1) * w + column] - here;
        float l = image[row * w + max(column - 1, 0)] - here, r = image[row * w + min(column + 1, w - 1)] - here;
        float slope = (n * n + s * s + l * l + r * r) / (here * here), curve = (n + s + l + r) / here;
        float spread = (0.5f * slope - curve * curve / 16) / ((1 + curve / 4) * (1 + curve / 4));
        float c = 1 / (1 + (spread - 0.08f) / (0.08f * 1.08f));
        if (c < 0) c = 0;
        else if (c > 1) c = 1;
        north[i] = n; south[i] = s; west[i] = l; east[i] = r; ease[i] = c;
    }
}

__kernel void diffuse(__global float *image, __global float *north, __global float *south, __global float *west,
                      __global float *east, __global float *ease, int h, int w)
{
    int i = get_group_id(0) * 256 + get_local_id(0), row = i / w, column = i % w;
    if (i < h * w) {
        float below = ease[min(row + 1, h - 1) * w + column], right = ease[row * w + min(column + 1, w - 1)];
        image[i] += 0.125f * (ease[i] * north[i] + below * south[i] + ease[i] * west[i] + right * east[i]);
    }
}
