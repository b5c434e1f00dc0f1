typedef struct {
    int image, x, y;
} Sprite;

/* One work-item for each pixel of the canvas; later sprites are blended over earlier ones. */
kernel void draw(global const uchar4 *pixels, global const long *offsets, global const long *shapes,
                 int image_count, global const Sprite *sprites, int sprite_count, global uchar4 *canvas)
{
    int x = get_global_id(0), y = get_global_id(1);
    float3 colour = 0;
    for (int i = 0; i < sprite_count; i++) {
        Sprite sprite = sprites[i];
        if (sprite.image < 0 || sprite.image >= image_count)
            continue;
        long row = (long)y - sprite.y, column = (long)x - sprite.x, width = shapes[2 * sprite.image + 1];
        if (row < 0 || row >= shapes[2 * sprite.image] || column < 0 || column >= width)
            continue;
        float4 pixel = convert_float4(pixels[offsets[sprite.image] + row * width + column]);
        colour = mix(colour, pixel.xyz, pixel.w / 255);
    }
    canvas[y * get_global_size(0) + x] = (uchar4)(convert_uchar3_sat_rte(colour), 255);
}
