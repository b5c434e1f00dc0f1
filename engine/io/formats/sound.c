/* WAV and FLAC, through libsndfile. Samples keep their type, and those of 24 bits fill the top of an int, as
 * in SciPy. Plain samples are read and written straight, and libsndfile codes the others. */
#include "io/formats/names.h"
#include "io/shared_library.h"

#include <inttypes.h>
#include <math.h>
#include <sndfile.h>
#include <string.h>

// clang-format off
#define SNDFILE_SYMBOLS(X) \
    X(sf_close) X(sf_error) X(sf_get_chunk_data) X(sf_get_chunk_iterator) X(sf_get_chunk_size) \
    X(sf_open_virtual) X(sf_readf_int) X(sf_seek) X(sf_strerror) X(sf_writef_int)
// clang-format on
SHARED_LIBRARY(sndfile, SONAME_OF_SNDFILE, "libsndfile1", SNDFILE_SYMBOLS);

enum {
    CHUNK_FRAMES = 1 << 17,
    RUN_SAMPLES = 1 << 14,
    USUAL_RATE = 44100,
    MOST_FLAC_CHANNELS = 8,
    MOST_WAV_CHANNELS = 1024,
    HIGHEST_FLAC_RATE = 655350
};

/* libsndfile's view of a file. */
typedef struct {
    SNDFILE *sound;
    SF_INFO info;
    const File *file;
    int64_t at, size;
    GError *error;
} Stream;

static sf_count_t on_size(void *data)
{
    return ((Stream *)data)->size;
}

static sf_count_t on_tell(void *data)
{
    return ((Stream *)data)->at;
}

static sf_count_t on_seek(sf_count_t offset, int whence, void *data)
{
    Stream *stream = data;
    return stream->at = CLAMP(offset, -INT64_MAX / 4, INT64_MAX / 4) + (whence == SEEK_END ? stream->size
                                                                        : whence == SEEK_CUR
                                                                            ? MIN(stream->at, INT64_MAX / 4)
                                                                            : 0);
}

static sf_count_t on_read(void *into, sf_count_t wanted, void *data)
{
    Stream *stream = data;
    int64_t bytes = stream->at < 0 ? 0 : CLAMP(stream->size - stream->at, 0, wanted);
    if (stream->error || !file_read(stream->file, stream->at, into, (size_t)bytes, &stream->error))
        return 0;
    stream->at += bytes;
    return bytes;
}

static sf_count_t on_write(const void *from, sf_count_t bytes, void *data)
{
    Stream *stream = data;
    if (stream->error || !file_write(stream->file, stream->at, from, (size_t)bytes, &stream->error))
        return 0;
    stream->at += bytes;
    stream->size = MAX(stream->size, stream->at);
    return bytes;
}

static void free_stream(void *data)
{
    Stream *stream = data;
    if (stream->sound)
        sndfile.sf_close(stream->sound);
    g_clear_error(&stream->error);
    g_free(stream);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stream, free_stream)

static bool fail_stream(const Stream *stream, const char *problem, GError **error)
{
    if (stream->error)
        return file_fail_with(stream->file, error, stream->error);
    bool has_cause = sndfile.sf_error(stream->sound) != 0;
    return file_fail(stream->file, error, "%s%s%s", problem, has_cause ? ": " : "",
                     has_cause ? sndfile.sf_strerror(stream->sound) : "");
}

static bool load(const File *file, GError **error)
{
    return shared_library_load(&sndfile_library, file, error);
}

static Stream *open_stream(const File *file, int64_t size, int mode, SF_INFO info, GError **error)
{
    static SF_VIRTUAL_IO calls = {on_size, on_seek, on_read, on_write, on_tell};
    /* The library keeps the cause of a failure to open in one place for all threads. */
    static GMutex lock;
    if (!load(file, error))
        return NULL;
    g_autoptr(Stream) stream = g_new(Stream, 1);
    *stream = (Stream){.info = info, .file = file, .size = size};
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if ((stream->sound = sndfile.sf_open_virtual(&calls, mode, &stream->info, stream)))
        return g_steal_pointer(&stream);
    fail_stream(stream, mode == SFM_READ ? "this is not a sound file, or it is damaged" : "cannot write",
                error);
    return NULL;
}

/* The bytes of samples that a WAV file's header promises, or 0. A program that wrote it to a pipe could not
 * say. */
static uint64_t promised_bytes(const Stream *stream)
{
    bool is_large = (stream->info.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_RF64;
    SF_CHUNK_INFO chunk = {.id_size = 4};
    g_strlcpy(chunk.id, is_large ? "ds64" : "data", sizeof chunk.id);
    SF_CHUNK_ITERATOR *found = sndfile.sf_get_chunk_iterator(stream->sound, &chunk);
    if (!found || sndfile.sf_get_chunk_size(found, &chunk) != 0)
        return 0;
    if (!is_large)
        return chunk.datalen >= 0x7fffe000 && (chunk.datalen | 0x80001fff) == UINT32_MAX ? 0 : chunk.datalen;
    uint64_t sizes[2] = {0};
    chunk.data = sizes;
    chunk.datalen = sizeof sizes;
    sndfile.sf_get_chunk_data(found, &chunk);
    return GUINT64_FROM_LE(sizes[1]);
}

static Scalar sample_scalar(int subtype)
{
    switch (subtype) {
    case SF_FORMAT_PCM_S8: return SCALAR_CHAR;
    case SF_FORMAT_PCM_U8: return SCALAR_UCHAR;
    case SF_FORMAT_PCM_24:
    case SF_FORMAT_PCM_32: return SCALAR_INT;
    case SF_FORMAT_FLOAT: return SCALAR_FLOAT;
    case SF_FORMAT_DOUBLE: return SCALAR_DOUBLE;
    default: return SCALAR_SHORT;
    }
}

static bool open_sound(Origin *origin, GError **error)
{
    if (origin->part)
        return fail(error, ERROR_USAGE, "%s: only an output takes a sample rate after its name",
                    origin->file.path);
    Stream *stream = open_stream(&origin->file, origin->file_size, SFM_READ, (SF_INFO){0}, error);
    if (!stream)
        return false;
    origin->state =
        arena_adopt(origin->arena, g_async_queue_new_full(free_stream), (GDestroyNotify)g_async_queue_unref);
    g_async_queue_push(origin->state, stream);
    const SF_INFO *info = &stream->info;
    int kind = info->format & SF_FORMAT_TYPEMASK, subtype = info->format & SF_FORMAT_SUBMASK;
    bool is_wav = kind == SF_FORMAT_WAV || kind == SF_FORMAT_WAVEX || kind == SF_FORMAT_RF64;
    if (!is_wav && kind != SF_FORMAT_FLAC)
        return file_fail(&origin->file, error,
                         "holds sound in another format than WAV or FLAC\nconvert it to one of those");
    if (info->frames == SF_COUNT_MAX)
        return file_fail(&origin->file, error,
                         "does not say how long it is\nencode it again to a file, not to a pipe");
    const Declared *declared = &origin->declared;
    bool has_channels = info->channels > 1 || (declared->has_shape && declared->shape.rank == 2);
    origin->type = type_of(sample_scalar(subtype));
    origin->shape = origin->chunk = (Shape){1 + has_channels, {info->frames, info->channels}};
    origin->chunk.dims[0] = CLAMP(info->frames, 1, CHUNK_FRAMES);
    axis_describe(&origin->calibration.axes[0], "time", 1.0 / info->samplerate, "s");
    axis_describe(&origin->calibration.axes[1], "channel", 0, NULL);
    origin->is_chunked = !is_wav || subtype == SF_FORMAT_PCM_24 || subtype > SF_FORMAT_DOUBLE;
    if (!is_wav)
        return true;
    sndfile.sf_seek(stream->sound, 0, SEEK_SET);
    origin->start = stream->at;
    origin->swapped = ((info->format & SF_FORMAT_ENDMASK) == SF_ENDIAN_BIG) != (G_BYTE_ORDER == G_BIG_ENDIAN);
    if (promised_bytes(stream) >
        (uint64_t)(origin->file_size - (subtype > SF_FORMAT_DOUBLE ? 0 : origin->start)))
        return file_fail(&origin->file, error, "the file is truncated: it has only %" PRId64 " of its frames",
                         (int64_t)info->frames);
    return origin->is_chunked || flat_check(origin, error);
}

/* The library puts every kind of sample at the top of an int. */
static void narrow_samples(const int *samples, size_t size, size_t count, void *into)
{
    if (size == 1) {
        for (size_t i = 0; i < count; i++)
            ((int8_t *)into)[i] = (int8_t)(samples[i] >> 24);
    } else if (size == 2) {
        for (size_t i = 0; i < count; i++)
            ((int16_t *)into)[i] = (int16_t)(samples[i] >> 16);
    } else {
        memcpy(into, samples, count * size);
    }
}

static bool decode(const Origin *origin, const Span *box, void *into, GError **error)
{
    g_autoptr(Stream) stream = g_async_queue_try_pop(origin->state);
    if (!stream && !(stream = open_stream(&origin->file, origin->file_size, SFM_READ, (SF_INFO){0}, error)))
        return false;
    size_t channels = (size_t)stream->info.channels, size = type_size(origin->type);
    if (channels != (size_t)origin->shape.dims[1])
        return file_fail(&origin->file, error, "the file changed while it was being read");
    bool is_sound = sndfile.sf_seek(stream->sound, 0, SEEK_CUR) == box->lo ||
                    sndfile.sf_seek(stream->sound, box->lo, SEEK_SET) == box->lo;
    g_autofree int *samples = g_new(int, RUN_SAMPLES);
    for (int64_t at = box->lo, frames; is_sound && at < box->hi; at += frames) {
        frames = MIN(RUN_SAMPLES / (int64_t)channels, box->hi - at);
        is_sound = sndfile.sf_readf_int(stream->sound, samples, frames) == frames &&
                   sndfile.sf_error(stream->sound) == 0;
        if (is_sound)
            narrow_samples(samples, size, (size_t)frames * channels,
                           (char *)into + (size_t)(at - box->lo) * channels * size);
    }
    if (!is_sound)
        return fail_stream(stream, "the file is damaged or truncated", error);
    g_async_queue_push(origin->state, g_steal_pointer(&stream));
    return true;
}

static int64_t channels_of(const Origin *array)
{
    return array->shape.rank == 2 ? array->shape.dims[1] : 1;
}

/* The name's, or else the calibration's; or 0 if the name's is no rate. */
static int64_t rate_of(const Origin *array)
{
    gint64 rate = 0;
    double step = ABS(axis_seconds(&array->calibration.axes[0]));
    if (array->part)
        g_ascii_string_to_signed(array->part, 10, 1, INT32_MAX, &rate, NULL);
    return array->part ? rate : step > 0 ? (int64_t)round(CLAMP(1 / step, 1, INT32_MAX)) : USUAL_RATE;
}

static char *refuse(const Origin *array, const char *name, const char *types, int most_channels,
                    int64_t highest_rate)
{
    g_autofree char *word = g_strdup_printf(" %s,", type_name(array->type)),
                    *listed = g_strdup_printf(" %s,", types);
    g_autofree char *shape = shape_text(&array->shape);
    if (array->type.kind == TYPE_RECORD || !strstr(listed, word))
        return g_strdup_printf(
            "%s holds one of %s; not %s, and values are never rescaled\n"
            "declare the output with type=\"short\" and scale it in a <map>, or write a .npy file",
            name, types, type_name(array->type));
    if (array->shape.rank < 1 || array->shape.rank > 2 || channels_of(array) < 1 ||
        channels_of(array) > most_channels)
        return g_strdup_printf("%s holds (frames) or (frames, channels) with up to %d channels, not the "
                               "shape %s\nwrite a .npy file",
                               name, most_channels, shape);
    if (rate_of(array) == 0 || rate_of(array) > highest_rate)
        return g_strdup_printf("%s holds a sample rate from 1 to %" PRId64
                               "\ngive one after the name, as in %s:48000",
                               name, highest_rate, array->file.path);
    if (!array->part && array->calibration.rate_is_unsure)
        return g_strdup_printf(
            "the output's length is not that of an input, so its sample rate is not known\n"
            "declare it with like=\"INPUT\", or give the rate after the name, as in %s:48000",
            array->file.path);
    return NULL;
}

static char *wav_refuse(const Origin *array)
{
    return refuse(array, "WAV", "uchar, short, int, float, double", MOST_WAV_CHANNELS, INT32_MAX);
}

static char *flac_refuse(const Origin *array)
{
    return refuse(array, "FLAC", "char, short, int", MOST_FLAC_CHANNELS, HIGHEST_FLAC_RATE);
}

static void append_number(GString *out, uint64_t value, int bytes)
{
    for (int i = 0; i < bytes; i++)
        g_string_append_c(out, (char)(value >> 8 * i));
}

/* Past 4 GiB it is RF64's, which has the sizes in a chunk of their own. */
static GString *wav_header(const Origin *array)
{
    enum { INTEGERS = 1, FLOATS = 3, ROOM = 128 };
    uint64_t bytes = origin_bytes(array), frames = (uint64_t)array->shape.dims[0],
             size = type_size(array->type);
    uint64_t frame = size * (uint64_t)channels_of(array), rate = (uint64_t)rate_of(array);
    bool is_large = bytes > UINT32_MAX - ROOM, is_float = scalar_is_float(array->type.scalar);
    g_autoptr(GString) chunks = g_string_new("fmt ");
    const uint64_t fields[][2] = {{is_float ? 18 : 16, 4}, {is_float ? FLOATS : INTEGERS, 2},
                                  {frame / size, 2},       {rate, 4},
                                  {rate * frame, 4},       {frame, 2},
                                  {8 * size, 2},           {0, is_float ? 2 : 0}};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        append_number(chunks, fields[i][0], (int)fields[i][1]);
    if (is_float) {
        append_number(g_string_append(chunks, "fact"), 4, 4);
        append_number(chunks, MIN(frames, UINT32_MAX), 4);
    }
    append_number(g_string_append(chunks, "data"), is_large ? UINT32_MAX : bytes, 4);
    uint64_t total = strlen("WAVE") + chunks->len + bytes + bytes % 2;
    GString *header = g_string_new(is_large ? "RF64" : "RIFF");
    append_number(header, is_large ? UINT32_MAX : total, 4);
    g_string_append(header, is_large ? "WAVEds64" : "WAVE");
    const uint64_t sizes[][2] = {{28, 4}, {total + 36, 8}, {bytes, 8}, {frames, 8}, {0, 4}};
    for (size_t i = 0; is_large && i < G_N_ELEMENTS(sizes); i++)
        append_number(header, sizes[i][0], (int)sizes[i][1]);
    return g_string_append_len(header, chunks->str, (gssize)chunks->len);
}

static int64_t wav_data_start(const Origin *array)
{
    g_autoptr(GString) header = wav_header(array);
    return (int64_t)header->len;
}

static bool wav_surround(const File *file, const Origin *array, GError **error)
{
    g_autoptr(GString) header = wav_header(array);
    return file_write(file, 0, header->str, header->len, error) &&
           file_write(file, (int64_t)(header->len + origin_bytes(array)), "", origin_bytes(array) % 2, error);
}

static bool widen_samples(const File *file, const void *from, size_t size, size_t count, int *samples,
                          GError **error)
{
    for (size_t i = 0; i < count; i++) {
        samples[i] = size == 1   ? ((const int8_t *)from)[i] * (1 << 24)
                     : size == 2 ? ((const int16_t *)from)[i] * (1 << 16)
                                 : ((const int *)from)[i];
        if (samples[i] & UINT8_MAX)
            return file_fail(file, error,
                             "FLAC holds the top 24 bits of an int, so %d would lose its lowest 8\n"
                             "round to multiples of 256 in a <map>, or write a .wav file",
                             samples[i]);
    }
    return true;
}

static bool flac_encode(const File *file, const Origin *array, GError **error)
{
    size_t size = type_size(array->type), channels = (size_t)channels_of(array),
           frames = (size_t)array->shape.dims[0];
    SF_INFO info = {.samplerate = (int)rate_of(array),
                    .channels = (int)channels,
                    .format = SF_FORMAT_FLAC | (size == 1   ? SF_FORMAT_PCM_S8
                                                : size == 2 ? SF_FORMAT_PCM_16
                                                            : SF_FORMAT_PCM_24)};
    g_autoptr(Stream) stream = open_stream(file, 0, SFM_WRITE, info, error);
    g_autofree int *samples = g_new(int, RUN_SAMPLES);
    g_autofree void *buffer = NULL;
    for (size_t at = 0, count; stream && at < frames; at += count) {
        count = MIN(RUN_SAMPLES / channels, frames - at);
        const void *from = array_view(array, at * channels * size, count * channels * size, &buffer, error);
        if (!from || !widen_samples(file, from, size, count * channels, samples, error))
            return false;
        if (sndfile.sf_writef_int(stream->sound, samples, (sf_count_t)count) != (sf_count_t)count)
            return fail_stream(stream, "cannot write", error);
    }
    return stream &&
           ((sndfile.sf_close(g_steal_pointer(&stream->sound)) == 0 && !stream->error && stream->size > 0) ||
            fail_stream(stream, frames ? "cannot write" : "FLAC cannot hold a sound of no frames", error));
}

const Format wav_format = {
    WAV_NAMES,
    .open = open_sound,
    .read = flat_read,
    .decode = decode,
    .refuse = wav_refuse,
    .data_start = wav_data_start,
    .surround = wav_surround,
};

const Format flac_format = {
    FLAC_NAMES,          .open = open_sound,    .decode = decode,
    .load_writer = load, .refuse = flac_refuse, .encode = flac_encode,
};
