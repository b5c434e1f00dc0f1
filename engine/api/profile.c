#include "api/handles.h"

#include "io/file.h"
#include "render/profile.h"

#include <string.h>

cldag_profile *cldag_profile_new(void)
{
    cldag_profile *profile = g_new(cldag_profile, 1);
    profile->timeline = timeline_new();
    return profile;
}

void cldag_profile_free(cldag_profile *profile)
{
    if (profile)
        timeline_free(profile->timeline);
    g_free(profile);
}

char *cldag_profile_table(const cldag_profile *profile)
{
    return profile_table(profile->timeline);
}

static bool save(char *(*render)(const Timeline *), const cldag_profile *profile, const char *path,
                 cldag_error **error)
{
    GError *cause = NULL;
    g_autofree char *text = render(profile->timeline);
    return file_save(path, text, strlen(text), &cause) || api_fail(cause, error);
}

bool cldag_profile_write_trace(const cldag_profile *profile, const char *path, cldag_error **error)
{
    return save(profile_trace, profile, path, error);
}

bool cldag_profile_write_report(const cldag_profile *profile, const char *path, cldag_error **error)
{
    return save(profile_report, profile, path, error);
}
