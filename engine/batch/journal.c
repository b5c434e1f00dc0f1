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

static bool load_file(GHashTable *index, const char *path, guint number, GError **error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return true;
    g_autofree char *line = NULL;
    size_t room = 0;
    bool known = true;
    for (ssize_t length; known && (length = getline(&line, &room, file)) > 0 && line[length - 1] == '\n';) {
        line[length - 1] = '\0';
        Receipt receipt;
        if (g_str_has_prefix(line, FORMAT))
            known = g_str_equal(line, HEADER);
        else if (strlen(line) == (size_t)length - 1 && receipt_parse(line, &receipt))
            keep(index, &receipt, number);
    }
    fclose(file);
    return known || fail(error, ERROR_DATA,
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

/* A process holds a lock on its file for as long as it may append. Returns -1 if it does, or nobody can tell.
 */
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

bool journal_start(Journal *journal, GError **error)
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
    return journal_append(journal, header, error);
}

bool journal_append(Journal *journal, const GString *lines, GError **error)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&journal->lock);
    /* After a failure the next lines go over the part that was written, so none is glued to half of another.
     */
    if (!file_write(&journal->file, journal->size, lines->str, lines->len, error))
        return false;
    journal->size += (int64_t)lines->len;
    return true;
}

void journal_finish(Journal *journal)
{
    file_close(&journal->file);
}
