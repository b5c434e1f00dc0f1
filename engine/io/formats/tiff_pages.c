/* Listing a TIFF file's pages, and choosing those that make up the image. */
#include "io/formats/tiff.h"

#include <inttypes.h>
#include <string.h>

static uint16_t short_field(TIFF *tiff, uint32_t tag)
{
    uint16_t value = 0;
    TIFFGetFieldDefaulted(tiff, tag, &value);
    return value;
}

static uint32_t long_field(TIFF *tiff, uint32_t tag)
{
    uint32_t value = 0;
    TIFFGetFieldDefaulted(tiff, tag, &value);
    return value;
}

bool tiff_pixels_equal(const TiffPixels *a, const TiffPixels *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

size_t tiff_row_bytes(const TiffPixels *pixels, uint32_t width)
{
    return ((size_t)width * (pixels->samples / pixels->planes) * pixels->bits + 7) / 8;
}

/* libjpeg undoes the subsampling of JPEG pages, if it is asked to. */
static void ask_for_rgb(TIFF *tiff, const TiffPage *page)
{
    if (page->compression == COMPRESSION_JPEG && page->photometric == PHOTOMETRIC_YCBCR &&
        page->pixels.planes == 1)
        TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
}

bool tiff_turn_to(TiffStream *stream, const TiffPage *page, GError **error)
{
    if (TIFFCurrentDirOffset(stream->tiff) != page->directory &&
        !TIFFSetSubDirectory(stream->tiff, page->directory))
        return tiff_stream_fail(stream, error);
    ask_for_rgb(stream->tiff, page);
    g_clear_error(&stream->error);
    return true;
}

static int64_t plain_start(const TiffPage *page, int64_t file_size)
{
    const TiffPixels *pixels = &page->pixels;
    if (page->compression != COMPRESSION_NONE || page->is_tiled || page->is_irregular ||
        page->has_reversed_bits || pixels->bits % 8 || page->tile_count == 0 ||
        page->tiles->offset > (uint64_t)file_size)
        return 0;
    uint64_t next = page->tiles->offset, strips = page->tile_count / pixels->planes;
    for (uint32_t i = 0; strips && i < page->tile_count; i++) {
        uint64_t rows = MIN(page->tile_height, pixels->height - i % strips * page->tile_height);
        uint64_t bytes = rows * tiff_row_bytes(pixels, pixels->width);
        if (page->tiles[i].offset != next || page->tiles[i].bytes < bytes)
            return 0;
        next += bytes;
    }
    return (int64_t)page->tiles->offset;
}

static bool is_subsampled(TIFF *tiff, const TiffPage *page)
{
    uint16_t across = 1, down = 1;
    if (page->photometric == PHOTOMETRIC_YCBCR && page->pixels.samples == 3 &&
        (page->compression != COMPRESSION_JPEG || page->pixels.planes > 1))
        TIFFGetFieldDefaulted(tiff, TIFFTAG_YCBCRSUBSAMPLING, &across, &down);
    return across * down != 1;
}

static bool add_page(const Origin *origin, TIFF *tiff, GArray *pages, GError **error)
{
    uint16_t samples = short_field(tiff, TIFFTAG_SAMPLESPERPIXEL);
    TiffPage page = {
        TIFFCurrentDirOffset(tiff),
        {long_field(tiff, TIFFTAG_IMAGELENGTH), long_field(tiff, TIFFTAG_IMAGEWIDTH), samples,
         short_field(tiff, TIFFTAG_BITSPERSAMPLE), short_field(tiff, TIFFTAG_SAMPLEFORMAT),
         short_field(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? samples : 1},
        PHOTOMETRIC_MINISBLACK,
        short_field(tiff, TIFFTAG_COMPRESSION),
        PREDICTOR_NONE,
        .is_preview = long_field(tiff, TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK),
        .is_tiled = TIFFIsTiled(tiff),
        .has_reversed_bits = short_field(tiff, TIFFTAG_FILLORDER) != FILLORDER_MSB2LSB,
    };
    TIFFGetField(tiff, TIFFTAG_PHOTOMETRIC, &page.photometric);
    if (page.compression == COMPRESSION_DEFLATE)
        page.compression = COMPRESSION_ADOBE_DEFLATE;
    if (page.compression == COMPRESSION_ADOBE_DEFLATE)
        page.predictor = short_field(tiff, TIFFTAG_PREDICTOR);
    ask_for_rgb(tiff, &page);
    page.tile_height = page.is_tiled ? long_field(tiff, TIFFTAG_TILELENGTH)
                                     : MIN(long_field(tiff, TIFFTAG_ROWSPERSTRIP), page.pixels.height);
    page.tile_width = page.is_tiled ? long_field(tiff, TIFFTAG_TILEWIDTH) : page.pixels.width;
    page.is_irregular = page.compression == COMPRESSION_OJPEG || is_subsampled(tiff, &page);
    page.tile_count = page.is_tiled ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
    if (long_field(tiff, TIFFTAG_IMAGEDEPTH) > 1)
        return file_fail(&origin->file, error, "holds a volume in one page\nsave it as plain pages");
    if (page.tile_count > origin->file_size || page.tile_height == 0 || page.tile_width == 0 ||
        page.tile_count != ceil_div(page.pixels.height, page.tile_height) *
                               ceil_div(page.pixels.width, page.tile_width) * page.pixels.planes)
        return file_fail(&origin->file, error, "page %u claims more tiles or strips than the file can hold",
                         pages->len);
    TiffTile *tiles = ARENA_NEW(origin->arena, TiffTile, page.tile_count);
    for (uint32_t i = 0; i < page.tile_count; i++)
        tiles[i] = (TiffTile){TIFFGetStrileOffset(tiff, i), TIFFGetStrileByteCount(tiff, i)};
    page.tiles = tiles;
    page.start = plain_start(&page, origin->file_size);
    g_array_append_val(pages, page);
    return true;
}

GArray *tiff_list_pages(const Origin *origin, TiffStream *stream, GError **error)
{
    TIFF *tiff = stream->tiff;
    GArray *pages = arena_array(origin->arena, sizeof(TiffPage));
    g_autoptr(GArray) behind = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    bool has_image = false;
    for (bool is_last = false; !is_last;) {
        if (!add_page(origin, tiff, pages, error))
            return NULL;
        has_image |= !g_array_index(pages, TiffPage, pages->len - 1).is_preview;
        uint16_t count = 0;
        uint64_t *offsets = NULL;
        if (!has_image && TIFFGetField(tiff, TIFFTAG_SUBIFD, &count, &offsets))
            g_array_append_vals(behind, offsets, count);
        if (!(is_last = TIFFLastDirectory(tiff)) && !TIFFReadDirectory(tiff)) {
            tiff_stream_fail(stream, error);
            return NULL;
        }
    }
    /* Cameras put a thumbnail first, and the image in a directory below it. */
    for (guint i = 0; !has_image && i < behind->len; i++)
        if (!tiff_turn_to(stream, &(TiffPage){g_array_index(behind, uint64_t, i)}, error) ||
            !add_page(origin, tiff, pages, error))
            return NULL;
    g_clear_error(&stream->error);
    return pages;
}

static int64_t area(const TiffPage *page)
{
    return (int64_t)(page->pixels.height & INT32_MAX) * page->pixels.width;
}

static const TiffPage *largest_page(const GArray *all)
{
    const TiffPage *first = &g_array_index(all, TiffPage, 0), *best = first;
    for (const TiffPage *page = first; page < first + all->len; page++)
        if (page->is_preview != best->is_preview ? best->is_preview : area(page) > area(best))
            best = page;
    return best;
}

/* The first page of a size and type, counted in the order in which they first appear. */
static const TiffPage *page_of_kind(const GArray *all, int kind)
{
    g_autoptr(GPtrArray) kinds = g_ptr_array_new();
    for (guint i = 0; i < all->len && (int)kinds->len <= kind; i++) {
        TiffPage *page = &g_array_index(all, TiffPage, i);
        bool is_new = true;
        FOR_EACH (const TiffPage, seen, kinds)
            is_new &= !tiff_pixels_equal(&seen->pixels, &page->pixels);
        if (is_new)
            g_ptr_array_add(kinds, page);
    }
    return (int)kinds->len > kind ? kinds->pdata[kind] : NULL;
}

GArray *tiff_choose_pages(const Origin *origin, const GArray *all, int kind, GError **error)
{
    const TiffPage *model = kind < 0 ? largest_page(all) : page_of_kind(all, kind);
    if (!model) {
        file_fail(&origin->file, error, "has no series %d; the first is 0", kind);
        return NULL;
    }
    GArray *chosen = arena_array(origin->arena, sizeof(TiffPage));
    guint previews = 0, odd = 0, model_at = (guint)(model - &g_array_index(all, TiffPage, 0));
    bool is_mixed = false;
    for (guint i = 0; i < all->len; i++) {
        const TiffPage *page = &g_array_index(all, TiffPage, i);
        if (page->is_preview != model->is_preview)
            continue;
        if (tiff_pixels_equal(&page->pixels, &model->pixels)) {
            g_array_append_val(chosen, *page);
        } else if (kind < 0 && !is_mixed) {
            /* A preview need not be flagged, but it is much smaller, and each page has at most one. */
            is_mixed = page->pixels.height >= model->pixels.height ||
                       page->pixels.width >= model->pixels.width || area(page) > area(model) / 2;
            previews++;
            odd = i;
        }
    }
    if (!is_mixed && (previews <= chosen->len || model->is_preview))
        return chosen;
    file_fail(&origin->file, error,
              "page %u differs from page %u in size or type\nname one kind of page, as in %s:0 or %s:1",
              MAX(odd, model_at), MIN(odd, model_at), origin->file.path, origin->file.path);
    return NULL;
}

/* ImageJ past 4 GB, and tifffile on request, list only the first page. The pixels of the others follow it. */
bool tiff_complete_pages(const Origin *origin, GArray *pages, int64_t promised, GError **error)
{
    TiffPage page = g_array_index(pages, TiffPage, 0);
    int64_t bytes =
        (int64_t)tiff_row_bytes(&page.pixels, page.pixels.width) * page.pixels.height * page.pixels.planes;
    if (promised <= pages->len)
        return true;
    bool holds_all = page.start && promised <= (origin->file_size - page.start) / bytes;
    for (guint i = 0; holds_all && i < pages->len; i++) {
        const TiffPage *listed = &g_array_index(pages, TiffPage, i);
        int64_t directory = (int64_t)listed->directory;
        holds_all = listed->start == page.start + i * bytes &&
                    (directory < page.start || directory >= page.start + promised * bytes);
    }
    if (!holds_all)
        return file_fail(&origin->file, error,
                         "the file is truncated: its description promises %" PRId64 " pages, but it has %u\n"
                         "to read just those, name it as %s:pages",
                         promised, pages->len, origin->file.path);
    page.tiles = NULL;
    for (page.start += pages->len * bytes; pages->len < promised; page.start += bytes)
        g_array_append_val(pages, page);
    return true;
}
