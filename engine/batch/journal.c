#include "batch/journal.h"

#include "base/arena.h"
#include "io/file.h"
#include "io/pattern.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define FORMAT "cldag journal "
#define HEADER FORMAT "1"
#define PROVISIONAL "provisional "
#define CONFIRMED "confirmed "
#define SUFFIX ".journal"

enum { FIELDS = 5, FIELD_DIGITS = 16, MOST_IDLE_FILES = 4 };

static const char *const state_names[] = {"started", "done", "failed"};

void receipt_print(GString *lines, const Receipt *receipt)
{
    const uint64_t fields[FIELDS] = {receipt->key, receipt->graph, receipt->params, receipt->inputs,
                                     receipt->outputs};
    g_string_append(lines, state_names[receipt->state]);
    /* With tiny items, printf here would take a tenth of the whole batch. */
    for (int i = 0; i < FIELDS; i++) {
        g_string_append_c(lines, ' ');
        for (int shift = 4 * (FIELD_DIGITS - 1); shift >= 0; shift -= 4)
            g_string_append_c(lines, "0123456789abcdef"[fields[i] >> shift & 15]);
    }
    if (receipt->cells)
        g_string_append(g_string_append_c(lines, ' '), receipt->cells);
    g_string_append_c(lines, '\n');
}

bool receipt_parse(const char *line, Receipt *receipt)
{
    size_t state = 0;
    while (state < G_N_ELEMENTS(state_names) && !g_str_has_prefix(line, state_names[state]))
        state++;
    if (state == G_N_ELEMENTS(state_names))
        return false;
    const char *at = line + strlen(state_names[state]);
    uint64_t fields[FIELDS];
    for (int i = 0; i < FIELDS; i++, at += 1 + FIELD_DIGITS) {
        if (*at != ' ' || strspn(at + 1, "0123456789abcdef") != FIELD_DIGITS)
            return false;
        fields[i] = g_ascii_strtoull(at + 1, NULL, 16);
    }
    *receipt =
        (Receipt){fields[0], fields[1], fields[2], fields[3], fields[4], (State)state, *at ? at + 1 : NULL};
    return *at == '\0' || *at == ' ';
}

typedef struct {
    Receipt receipt;
    guint file;
    char cells[];
} Kept;

struct Journal {
    char *folder;
    GHashTable *kept; /* key -> Kept */

    GMutex lock;
    char *path;
    File file;
    int64_t size;
    bool is_provisional;
    int64_t settled; /* the size up to which no receipt waits to be confirmed */
};

static GHashTable *new_index(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
}

Journal *journal_new(const char *folder)
{
    Journal *journal = g_new(Journal, 1);
    *journal = (Journal){g_strdup(folder), new_index(), .file.fd = -1};
    g_mutex_init(&journal->lock);
    return journal;
}

void journal_free(Journal *journal)
{
    if (!journal)
        return;
    journal_finish(journal);
    g_mutex_clear(&journal->lock);
    g_hash_table_unref(journal->kept);
    g_free(journal->folder);
    g_free(journal->path);
    g_free(journal);
}

/* Oldest first: a name starts with a number above all that were there when the file was made. */
static GPtrArray *list_files(const Journal *journal)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) folder = g_dir_open(journal->folder, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        if (g_ascii_isdigit(*name) && g_str_has_suffix(name, SUFFIX))
            g_ptr_array_add(paths, g_build_filename(journal->folder, name, NULL));
    g_ptr_array_sort(paths, compare_naturally);
    return paths;
}

static void keep(GHashTable *index, const Receipt *receipt, guint file)
{
    size_t size = receipt->cells ? strlen(receipt->cells) + 1 : 0;
    Kept *kept = g_malloc(sizeof *kept + size);
    kept->receipt = *receipt;
    kept->file = file;
    if (size)
        kept->receipt.cells = memcpy(kept->cells, receipt->cells, size);
    g_hash_table_replace(index, &kept->receipt.key, kept);
}

/* Differs between machines, and after every restart. */
static char *provisional_line(void)
{
    g_autofree char *boot = NULL;
    if (!g_file_get_contents("/proc/sys/kernel/random/boot_id", &boot, NULL, NULL))
        boot = g_uuid_string_random();
    return g_strconcat(PROVISIONAL, g_strstrip(boot), NULL);
}

typedef struct {
    FILE *file;
    char *line; /* without its newline; empty if it held a zero byte */
    size_t room;
    int64_t end; /* of that line in the file */
} Lines;

static bool next_line(Lines *lines)
{
    ssize_t length = getline(&lines->line, &lines->room, lines->file);
    if (length <= 0 || lines->line[length - 1] != '\n')
        return false;
    lines->end += length;
    lines->line[strlen(lines->line) == (size_t)length ? length - 1 : 0] = '\0';
    return true;
}

/* The last size that the rest of the file confirms. */
static int64_t find_confirmed(Lines *lines)
{
    int64_t start = lines->end, confirmed = 0;
    while (next_line(lines))
        if (g_str_has_prefix(lines->line, CONFIRMED))
            confirmed = g_ascii_strtoll(lines->line + strlen(CONFIRMED), NULL, 10);
    confirmed = MIN(confirmed, lines->end);
    lines->end = start;
    return fseeko(lines->file, start, SEEK_SET) == 0 ? confirmed : 0;
}

static bool load_file(GHashTable *index, const char *path, guint number, GError **error)
{
    Lines lines = {fopen(path, "re")};
    if (!lines.file)
        return true;
    bool has_header = next_line(&lines) && g_str_has_prefix(lines.line, FORMAT);
    bool is_foreign = has_header && !g_str_equal(lines.line, HEADER);
    g_autofree char *this_boot = provisional_line();
    for (int64_t believed = INT64_MAX;
         has_header && !is_foreign && next_line(&lines) && lines.end <= believed;) {
        Receipt receipt;
        if (receipt_parse(lines.line, &receipt))
            keep(index, &receipt, number);
        else if (believed == INT64_MAX && g_str_has_prefix(lines.line, PROVISIONAL) &&
                 !g_str_equal(lines.line, this_boot))
            believed = find_confirmed(&lines);
    }
    free(lines.line);
    fclose(lines.file);
    return !is_foreign || fail(error, ERROR_DATA,
                               "%s: another version of cldag wrote this journal\n"
                               "resume with that version, or delete the file to run its items again",
                               path);
}

static bool load_files(GHashTable *index, const GPtrArray *paths, GError **error)
{
    FOR_EACH (const char, path, paths)
        if (!load_file(index, path, path_at, error))
            return false;
    return true;
}

bool journal_load(Journal *journal, GError **error)
{
    g_autoptr(GPtrArray) paths = list_files(journal);
    g_hash_table_remove_all(journal->kept);
    return load_files(journal->kept, paths, error);
}

const Receipt *journal_find(const Journal *journal, uint64_t key)
{
    const Kept *kept = g_hash_table_lookup(journal->kept, &key);
    return kept ? &kept->receipt : NULL;
}

/* A process holds a lock on its file for as long as it may append. Returns -1 if it does, or nobody can
 * tell. */
static int open_if_idle(const char *path)
{
    File file = {path, open(path, O_RDWR | O_CLOEXEC)};
    if (file.fd >= 0 && flock(file.fd, LOCK_EX | LOCK_NB) != 0)
        file_close(&file);
    return file.fd;
}

void journal_prune(const Journal *journal)
{
    g_autoptr(GPtrArray) paths = list_files(journal);
    if (paths->len <= MOST_IDLE_FILES)
        return;
    /* Only a file that was idle before it was read is known in full. */
    g_autofree bool *needed = g_new(bool, paths->len);
    FOR_EACH (const char, path, paths) {
        File file = {path, open_if_idle(path)};
        needed[path_at] = file.fd < 0;
        file_close(&file);
    }
    g_autoptr(GHashTable) index = new_index();
    if (!load_files(index, paths, NULL))
        return;
    GHashTableIter each;
    void *kept;
    for (g_hash_table_iter_init(&each, index); g_hash_table_iter_next(&each, NULL, &kept);)
        needed[((Kept *)kept)->file] = true;
    /* The newest stays, because the next file takes its number from it. */
    for (guint i = 0; i + 1 < paths->len; i++)
        if (!needed[i])
            unlink(paths->pdata[i]);
}

bool journal_start(Journal *journal, bool provisional, GError **error)
{
    g_autoptr(GPtrArray) paths = list_files(journal);
    guint64 newest =
        paths->len ? g_ascii_strtoull(strrchr(paths->pdata[paths->len - 1], '/') + 1, NULL, 10) : 0;
    journal->path =
        g_strdup_printf("%s/%" G_GUINT64_FORMAT "-%08x" SUFFIX, journal->folder, newest + 1, g_random_int());
    journal->file.path = journal->path;
    if (!create_folder_of(journal->path, error))
        return false;
    journal->file.fd = open(journal->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (journal->file.fd < 0)
        return file_fail_errno(&journal->file, error, "write");
    flock(journal->file.fd, LOCK_EX);
    g_autoptr(GString) header = g_string_new(HEADER "\n");
    g_autofree char *boot = provisional_line();
    if (provisional)
        g_string_append_printf(header, "%s\n", boot);
    journal->is_provisional = provisional;
    journal->settled = (int64_t)header->len;
    return journal_append(journal, header, error);
}

bool journal_append(Journal *journal, const GString *lines, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&journal->lock);
    /* After a failure the next lines go over the part that was written, so none is glued to half of
     * another. */
    if (!file_write(&journal->file, journal->size, lines->str, lines->len, error))
        return false;
    journal->size += (int64_t)lines->len;
    return true;
}

int64_t journal_unconfirmed(Journal *journal)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&journal->lock);
    return journal->is_provisional && journal->size > journal->settled ? journal->size : 0;
}

bool journal_confirm(Journal *journal, int64_t size, GError **error)
{
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, CONFIRMED "%" G_GINT64_FORMAT "\n", size);
    journal->settled = size + (int64_t)line->len;
    return journal_append(journal, line, error);
}

void journal_finish(Journal *journal)
{
    file_close(&journal->file);
}
