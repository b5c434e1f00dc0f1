/* On a CPU device kernels run inside this process, so their faults are its own. */
#include "cli.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

/* A driver's worker keeps the private arrays of a whole work-group on its stack. */
enum { WORKER_STACK = 64 << 20 };

static const char *volatile last_words;

static void say(const char *text)
{
    if (write(STDERR_FILENO, text, strlen(text)) < 0)
        _exit(STATUS_FAILED);
}

static void on_crash(int number)
{
    static volatile int speakers;
    if (g_atomic_int_add(&speakers, 1) > 0)
        pause();
    say(number == SIGABRT ? "cldag: error: the run was aborted\n  " : "cldag: error: the run crashed\n  ");
    say(last_words);
    say("\n");
    _exit(STATUS_FAILED);
}

static void widen_stacks(void)
{
    pthread_attr_t attributes;
    size_t bytes;
    pthread_getattr_default_np(&attributes);
    pthread_attr_getstacksize(&attributes, &bytes);
    pthread_attr_setstacksize(&attributes, MAX(bytes, WORKER_STACK));
    pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
}

void guard_against_crashes(const char *advice)
{
    static const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGABRT, SIGTRAP};
    last_words = advice;
    widen_stacks();
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        sigaction(signals[i], &(struct sigaction){.sa_handler = on_crash}, NULL);
}
