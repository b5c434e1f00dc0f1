/* cldag check. */
#include "cli.h"

#include <stdio.h>

int command_check(const Command *command, char **words)
{
    g_auto(Session) session = {0};
    int status = session_open(&session, command, words, NULL);
    if (status != STATUS_OK)
        return status;
    cldag_error *error = NULL;
    char *remarks;
    if (!cldag_job_check(session.job, &remarks, &error))
        return report(error);
    printf("%s: ok\n%s", session.words[0], remarks ? remarks : "");
    cldag_free(remarks);
    return STATUS_OK;
}
