#include "batch/tally.h"

#include "io/file.h"

Tally tally_new(Batch *batch)
{
    return (Tally){batch, .receipts = g_string_new(NULL), .rows = g_string_new(NULL)};
}

void tally_clear(Tally *tally)
{
    g_string_free(tally->receipts, TRUE);
    g_string_free(tally->rows, TRUE);
}

static void add_rows(Tally *tally, int64_t index, const char *cells)
{
    if (tally->batch->outputs->has_tables && !tally->batch->options->dry_run)
        tables_print_item(tally->rows, index, cells);
}

void tally_conclude(Tally *tally, int64_t index, Receipt receipt, const GError *cause)
{
    Batch *batch = tally->batch;
    receipt.state = cause ? STATE_FAILED : STATE_DONE;
    receipt.cells = cause ? NULL : receipt.cells;
    if (batch->journal && !batch->options->dry_run)
        receipt_print(tally->receipts, &receipt);
    add_rows(tally, index, receipt.cells);
    *(cause ? &tally->counts.failed : &tally->counts.done) += 1;
    if (batch->timeline) {
        g_autofree char *name = items_name(batch->items, index);
        timeline_add_item(batch->timeline, index, name, cause ? cause->message : NULL);
    }
    if (cause && batch_is_chained(batch) && !batch->options->dry_run)
        batch_end_at(batch, index);
    if (cause && g_str_has_suffix(cause->message, DISK_FULL_ADVICE))
        batch_stop(batch, g_error_copy(cause));
    else if (cause)
        batch_tell(batch, CLDAG_ITEM_FAILED, index, cause->message);
}

void tally_skip(Tally *tally, int64_t index, const char *cells)
{
    add_rows(tally, index, cells);
    tally->counts.skipped++;
}

void tally_publish(Tally *tally)
{
    Batch *batch = tally->batch;
    GError *error = NULL;
    if (tally->rows->len > 0 && !batch->tables)
        team_send_rows(batch->team, tally->rows);
    if ((tally->receipts->len > 0 && !journal_append(batch->journal, tally->receipts, &error)) ||
        (batch->tables && !tables_add(batch->tables, tally->rows, &error)))
        batch_stop(batch, error);
    g_string_truncate(tally->receipts, 0);
    g_string_truncate(tally->rows, 0);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&batch->lock);
    counts_add(&batch->counts, &tally->counts);
    tally->counts = (cldag_batch_summary){0};
}
