/* Turning a TIFF file's strips and tiles into the array's elements. Any number of threads may do so at
 * once. */
#include "io/codec.h"
#include "io/formats/tiff.h"
#include "io/rearrange.h"

#include <string.h>

/* One strip or tile of one plane. */
typedef struct {
    const Origin *origin;
    const TiffSeries *series;
    const TiffPage *page;
    uint32_t number, rows;
    size_t row_bytes;
} Tile;

static void undo_offset(void *data, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ((uint16_t *)data)[i] ^= 0x8000;
}

bool tiff_read(const Origin *origin, size_t offset, size_t bytes, void *into, GError **error)
{
    const TiffSeries *series = origin->state;
    size_t page_bytes = origin_bytes(origin) / series->pages->len;
    for (size_t done = 0, part; done < bytes; done += part) {
        /* Pages that follow one another are read together. */
        const TiffPage *page = &g_array_index(series->pages, TiffPage, (offset + done) / page_bytes);
        size_t inside = (offset + done) % page_bytes, reach = page_bytes;
        for (const TiffPage *next = page + 1;
             reach < inside + bytes - done && next->start == page->start + (int64_t)reach; next++)
            reach += page_bytes;
        part = MIN(bytes - done, reach - inside);
        if (!flat_read_at(origin, page->start + (int64_t)inside, part, (char *)into + done, error))
            return false;
    }
    if (series->is_signed)
        undo_offset(into, bytes / 2);
    return true;
}

/* A stream that no other thread is using, turned to the page; or NULL. Give it back with
 * g_async_queue_push. */
static TiffStream *borrow_stream(const Origin *origin, const TiffPage *page, GError **error)
{
    const TiffSeries *series = origin->state;
    TiffStream *stream = g_async_queue_try_pop(series->spare_streams);
    bool is_open = stream || tiff_stream_open(stream = g_new(TiffStream, 1), &origin->file, origin->file_size,
                                              TIFF_READING);
    if (is_open ? tiff_turn_to(stream, page, error) : tiff_stream_fail(stream, error))
        return stream;
    tiff_free_stream(stream);
    return NULL;
}

static bool decode_with_libtiff(const Tile *tile, void *into, GError **error)
{
    TiffStream *stream = borrow_stream(tile->origin, tile->page, error);
    if (!stream)
        return false;
    tmsize_t bytes = (tmsize_t)(tile->rows * tile->row_bytes);
    tmsize_t got = (tile->page->is_tiled ? TIFFReadEncodedTile
                                         : TIFFReadEncodedStrip)(stream->tiff, tile->number, into, bytes);
    bool done = (got == bytes && !stream->error) || tiff_stream_fail(stream, error);
    g_async_queue_push(tile->series->spare_streams, stream);
    return done;
}

static bool is_decoded_here(const TiffPage *page)
{
    uint16_t bits = page->pixels.bits;
    bool undoes_predictor = page->predictor == PREDICTOR_NONE ||
                            (page->predictor <= PREDICTOR_FLOATINGPOINT && bits % 8 == 0 && bits <= 64);
    return page->compression == COMPRESSION_NONE || page->compression == COMPRESSION_PACKBITS ||
           (page->compression == COMPRESSION_ADOBE_DEFLATE && undoes_predictor);
}

/* `into` has room for a whole tile, which some writers fill in the last strip too. Returns the size. */
static int64_t decompress(const Tile *tile, TiffTile stored, size_t needed, void *into, GError **error)
{
    const File *file = &tile->origin->file;
    const TiffPage *page = tile->page;
    bool is_plain = page->compression == COMPRESSION_NONE;
    size_t size = is_plain ? MIN(stored.bytes, needed) : stored.bytes;
    if (stored.offset > (uint64_t)tile->origin->file_size ||
        size > (uint64_t)tile->origin->file_size - stored.offset)
        return file_fail(file, error, "the file is truncated"), DAMAGED;
    g_autofree uint8_t *packed = is_plain ? NULL : scratch_new(size, error);
    if ((!is_plain && !packed) ||
        !file_read(file, (int64_t)stored.offset, is_plain ? into : packed, size, error))
        return DAMAGED;
    if (page->has_reversed_bits)
        TIFFReverseBits(is_plain ? into : packed, (tmsize_t)size);
    Codec codec = {page->compression == COMPRESSION_PACKBITS ? CODEC_PACKBITS : CODEC_ZLIB};
    size_t room = page->tile_height * tile->row_bytes;
    int64_t got = is_plain ? (int64_t)size : codec_decode(&codec, packed, size, into, room);
    if (got == DAMAGED || (needed && got != (int64_t)needed && got != (int64_t)room))
        return file_fail(file, error,
                         "the TIFF file is damaged in %s %u of the page at byte %" G_GUINT64_FORMAT,
                         page->is_tiled ? "tile" : "strip", tile->number, page->directory),
               DAMAGED;
    return got;
}

/* Predictor 3 splits a row of floats into planes of bytes, the highest first, and takes differences of
 * those. */
static void undo_predictor(const Tile *tile, unsigned char *data)
{
    const TiffPixels *pixels = &tile->page->pixels;
    size_t size = pixels->bits / 8, distance = pixels->samples / pixels->planes;
    bool is_for_floats = tile->page->predictor == PREDICTOR_FLOATINGPOINT;
    g_autofree unsigned char *planes = is_for_floats ? g_malloc(tile->row_bytes) : NULL;
    for (uint32_t y = 0; y < tile->rows; y++, data += tile->row_bytes) {
        if (!is_for_floats) {
            undo_differences(data, size, tile->row_bytes / size, distance);
            continue;
        }
        undo_differences(memcpy(planes, data, tile->row_bytes), 1, tile->row_bytes, distance);
        unshuffle_bytes(planes, data, size, tile->row_bytes / size);
        if (G_BYTE_ORDER == G_LITTLE_ENDIAN)
            swap_bytes(data, size, tile->row_bytes / size);
    }
}

static void fill_absent(const Tile *tile, char *into)
{
    Type type = tile->origin->type;
    size_t bytes = tile->rows * tile->row_bytes, size = type_size(type);
    memset(into, 0, bytes);
    if (number_as_double(tile->series->absent) != 0 && size * 8 == tile->page->pixels.bits)
        for (size_t at = 0; at < bytes; at += size)
            number_store(tile->series->absent, type.scalar, into + at);
}

static TiffTile stored_tile(const Tile *tile)
{
    const TiffPage *page = tile->page;
    if (page->tiles)
        return page->tiles[tile->number];
    uint32_t strips = page->tile_count / page->pixels.planes;
    uint64_t row = (uint64_t)(tile->number / strips) * page->pixels.height +
                   (uint64_t)(tile->number % strips) * page->tile_height;
    return (TiffTile){(uint64_t)page->start + row * tile->row_bytes, tile->rows * tile->row_bytes};
}

/* Gives the samples as the file has them, in this machine's byte order. */
static bool decode_tile(const Tile *tile, void *into, GError **error)
{
    const TiffPage *page = tile->page;
    TiffTile stored = stored_tile(tile);
    size_t bytes = tile->rows * tile->row_bytes;
    if (stored.offset == 0 || stored.bytes == 0) {
        fill_absent(tile, into);
        return true;
    }
    if (!is_decoded_here(page))
        return decode_with_libtiff(tile, into, error);
    if (decompress(tile, stored, bytes, into, error) == DAMAGED)
        return false;
    size_t size =
        page->pixels.bits % 8 ? 1 : page->pixels.bits / 8 / (1 + (tile->origin->type.kind == TYPE_COMPLEX));
    if (tile->series->is_swapped && page->predictor != PREDICTOR_FLOATINGPOINT)
        swap_bytes(into, size, bytes / size);
    if (page->predictor > PREDICTOR_NONE)
        undo_predictor(tile, into);
    return true;
}

/* Sample `index` of a row of up to 16 bits each. Those that fill no whole bytes are packed from the top. */
static unsigned sample_at(const unsigned char *row, size_t index, unsigned bits)
{
    if (bits == 16)
        return ((const uint16_t *)(const void *)row)[index];
    size_t end = (index + 1) * bits;
    unsigned value = 0;
    for (size_t byte = index * bits / 8; byte * 8 < end; byte++)
        value = value << 8 | row[byte];
    return value >> (7 - (end - 1) % 8) & ((1U << bits) - 1);
}

static void unpack_row(const TiffSeries *series, const unsigned char *row, size_t width, unsigned char *to)
{
    unsigned bits = series->pixels.bits, scale = series->stretches ? UINT8_MAX / ((1U << bits) - 1) : 1;
    size_t samples = width * (size_t)series->channels;
    if (series->palette) {
        for (size_t x = 0; x < width; x++)
            memcpy(to + 3 * x, series->palette + 3 * (size_t)sample_at(row, x, bits), 3);
    } else if (bits % 8 == 0) {
        memcpy(to, row, samples * bits / 8);
    } else if (bits < 8) {
        for (size_t i = 0; i < samples; i++)
            to[i] = (unsigned char)(sample_at(row, i, bits) * scale);
    } else {
        for (size_t i = 0; i < samples; i++)
            ((uint16_t *)(void *)to)[i] = (uint16_t)sample_at(row, i, bits);
    }
}

/* Undoes white-is-zero and premultiplied alpha. */
static void show_row(const Tile *tile, char *row, size_t width)
{
    const TiffSeries *series = tile->series;
    Scalar scalar = tile->origin->type.scalar;
    size_t size = scalar_size(scalar), channels = (size_t)series->channels,
           colours = channels - (channels % 2 == 0);
    unsigned bits = MAX(series->pixels.bits, 8);
    double white = scalar_is_float(scalar)    ? 1
                   : scalar_is_signed(scalar) ? -1
                                              : (double)(UINT64_MAX >> (64 - bits));
    if (!series->divides_by_alpha && channels == 1 && !scalar_is_float(scalar) && bits == 8 * size) {
        for (size_t i = 0; i < width * size; i++)
            row[i] = (char)~row[i];
        return;
    }
    for (char *pixel = row; pixel < row + width * channels * size; pixel += channels * size) {
        double alpha = series->divides_by_alpha
                           ? number_as_double(number_load(scalar, pixel + colours * size)) / white
                           : 1;
        for (size_t i = 0; i < colours; i++) {
            double value = number_as_double(number_load(scalar, pixel + i * size)) / (alpha > 0 ? alpha : 1);
            number_store(number_float(series->inverts ? white - value : value), scalar, pixel + i * size);
        }
    }
}

/* `into` is the tile's first pixel in a chunk, whose rows lie `pitch` apart. */
static bool place_tile(const Tile *tile, size_t rows, size_t width, char *into, size_t pitch, bool is_chunk,
                       GError **error)
{
    const TiffSeries *series = tile->series;
    bool is_direct = is_chunk && !series->palette && series->pixels.bits % 8 == 0;
    g_autofree unsigned char *samples =
        is_direct ? NULL : scratch_new(tile->page->tile_height * tile->row_bytes, error);
    if ((!is_direct && !samples) || !decode_tile(tile, is_direct ? (void *)into : samples, error))
        return false;
    for (size_t y = 0; y < rows; y++, into += pitch) {
        if (!is_direct)
            unpack_row(series, samples + y * tile->row_bytes, width, (unsigned char *)into);
        if (series->is_signed)
            undo_offset(into, width * (size_t)series->channels);
        if ((series->inverts || series->divides_by_alpha) && !series->palette &&
            type_is_scalar(tile->origin->type))
            show_row(tile, into, width);
    }
    return true;
}

/* libtiff would take the file's header for an absent tile, and pass damaged ones. */
static bool check_tiles(Tile tile, GError **error)
{
    const TiffPage *page = tile.page;
    g_autofree void *samples = scratch_new(page->tile_height * tile.row_bytes, error);
    for (; samples && page->compression != COMPRESSION_OJPEG && tile.number < page->tile_count;
         tile.number++) {
        if (!page->tiles || page->tiles[tile.number].offset == 0 || page->tiles[tile.number].bytes == 0)
            return file_fail(&tile.origin->file, error,
                             "has absent tiles, and colours other than RGB\nsave it as RGB");
        if (is_decoded_here(page) &&
            decompress(&tile, page->tiles[tile.number], 0, samples, error) == DAMAGED)
            return false;
    }
    return samples != NULL;
}

static bool render_page(const Tile *tile, unsigned char *into, GError **error)
{
    const TiffPixels *pixels = &tile->page->pixels;
    size_t count = (size_t)pixels->height * pixels->width, channels = (size_t)tile->series->channels;
    g_autofree uint32_t *raster =
        check_tiles(*tile, error) ? scratch_new(count * sizeof *raster, error) : NULL;
    TiffStream *stream = raster ? borrow_stream(tile->origin, tile->page, error) : NULL;
    if (!stream)
        return false;
    /* Asking for the page's own orientation leaves it as it is stored. */
    uint16_t orientation = ORIENTATION_TOPLEFT;
    TIFFGetField(stream->tiff, TIFFTAG_ORIENTATION, &orientation);
    bool done =
        TIFFReadRGBAImageOriented(stream->tiff, pixels->width, pixels->height, raster, orientation, 1) &&
        !stream->error;
    if (!done && tile->page->compression == COMPRESSION_OJPEG)
        file_fail(&tile->origin->file, error,
                  "holds old-style JPEG that libtiff cannot decode\nsave it with another compression");
    else if (!done)
        tiff_stream_fail(stream, error);
    g_async_queue_push(tile->series->spare_streams, stream);
    for (size_t i = 0; done && i < count * channels; i++)
        into[i] = (unsigned char)(raster[i / channels] >> 8 * (i % channels));
    return done;
}

bool tiff_decode(const Origin *origin, const Span *box, void *into, GError **error)
{
    const TiffSeries *series = origin->state;
    int64_t layer = 0;
    for (int axis = 0; axis < series->y_axis; axis++)
        layer = layer * origin->shape.dims[axis] + box[axis].lo;
    const TiffPage *page = &g_array_index(series->pages, TiffPage, layer / series->planes);
    Tile tile = {origin, series, page, .row_bytes = tiff_row_bytes(&page->pixels, page->tile_width)};
    if (series->is_rendered)
        return render_page(&tile, into, error);

    Span rows = series->y_axis < 0 ? (Span){0, 1} : box[series->y_axis], columns = box[series->x_axis];
    int64_t height = page->tile_height, width = page->tile_width;
    int64_t across = ceil_div(page->pixels.width, width), down = ceil_div(page->pixels.height, height);
    size_t pixel = type_size(origin->type) * (size_t)series->channels;
    size_t pitch = pixel * (size_t)origin->chunk.dims[series->x_axis];
    bool is_chunk = series->y_axis >= 0 && origin->chunk.dims[series->y_axis] == height &&
                    origin->chunk.dims[series->x_axis] == width;
    for (int64_t y = rows.lo; y < rows.hi; y += height) {
        for (int64_t x = columns.lo; x < columns.hi; x += width) {
            tile.number = (uint32_t)((layer % series->planes * down + y / height) * across + x / width);
            tile.rows = (uint32_t)(page->is_tiled ? height : MIN(height, rows.hi - y));
            if (!place_tile(&tile, (size_t)MIN(height, rows.hi - y), (size_t)MIN(width, columns.hi - x),
                            (char *)into + (size_t)(y - rows.lo) * pitch + (size_t)(x - columns.lo) * pixel,
                            pitch, is_chunk, error))
                return false;
        }
    }
    return true;
}
