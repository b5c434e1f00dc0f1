/* The table of commands, and the choice of one. */
#include "cli.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>

static const Command commands[] = {
    {"run", "GRAPH [NAME=VALUE...]", "Run a graph on files; outputs without a file are printed", command_run},
    {"batch", "GRAPH [NAME=VALUE...]", "Run a graph for each of many files, frames or rows of a table",
     command_batch},
    {"check", "GRAPH [NAME=VALUE...]", "Find every error without running", command_check},
    {"plan", "GRAPH [NAME=VALUE...]", "Show the commands, queues, fusion and memory of a run", command_plan},
    {"draw", "GRAPH [NAME=VALUE...]", "Draw the graph, or the schedule that runs it", command_draw},
    {"verify", "GRAPH [NAME=VALUE...]", "Catch kernels that break their declarations", command_verify},
    {"tune", "GRAPH [NAME=VALUE...]", "Pick and store the fastest of the params' choices", command_tune},
    {"new", "KERNELS.cl", "Write a starter graph for a file of kernels", command_new},
    {"devices", "", "List the OpenCL devices", command_devices},
    {"nodes", "[NAME]", "List the built-in nodes, or explain one", command_nodes},
};

static int usage(FILE *to, int status)
{
    fputs("Usage: cldag COMMAND [ARGUMENT...]\n\nRuns dataflow graphs of OpenCL kernels.\n\nCommands:\n", to);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(to, "  %-9s%s\n", commands[i].name, commands[i].summary);
    fputs("\nNAME=VALUE binds an input or output to a file, and a param or dimension to a value:\n"
          "  cldag run blur.xml img=photo.png result=soft.tif sigma=2\n\n"
          "'cldag COMMAND --help' lists a command's options, and 'cldag --version' gives the version.\n",
          to);
    return status;
}

static int dispatch(char **words)
{
    const char *first = words[0];
    if (!first)
        return usage(stderr, STATUS_MISTAKE);
    if (g_str_equal(first, "help") && words[1])
        return dispatch((char *[]){words[1], "--help", NULL});
    if (g_str_equal(first, "--help") || g_str_equal(first, "-h") || g_str_equal(first, "help"))
        return usage(stdout, STATUS_OK);
    if (g_str_equal(first, "--version")) {
        printf("cldag %s\n", cldag_version());
        return STATUS_OK;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (g_str_equal(first, commands[i].name))
            return commands[i].run(&commands[i], words);
    if (g_file_test(first, G_FILE_TEST_IS_REGULAR))
        return complain(STATUS_MISTAKE, "'%s' is not a command\n  did you mean 'cldag run %s'?", first,
                        first);
    complain(STATUS_MISTAKE, "'%s' is not a command\n", first);
    return usage(stderr, STATUS_MISTAKE);
}

int main(int argc, char **argv)
{
    /* A file that grows past its limit is then an error like any other. */
    signal(SIGXFSZ, SIG_IGN);
    drivers_limit_threads();
    int status = dispatch(argv + MIN(argc, 1));
    if (fflush(stdout) != 0 || ferror(stdout))
        return complain(STATUS_FAILED, "cannot write to the standard output: %s", g_strerror(errno));
    return status;
}
