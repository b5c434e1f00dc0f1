/* Profiles, as the caller sees them. */
#include "job/handles.h"

#include "render/profile.h"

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

void cldag_profile_show_data(cldag_profile *profile)
{
    timeline_keep_previews(profile->timeline);
}

char *cldag_profile_table(const cldag_profile *profile)
{
    return profile_table(profile->timeline);
}

char *cldag_profile_trace(const cldag_profile *profile)
{
    return profile_trace(profile->timeline);
}

char *cldag_profile_report(const cldag_profile *profile)
{
    return profile_report(profile->timeline);
}
