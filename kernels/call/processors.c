#include "kernels/call/processors.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

#include "kernels/arrays/inline.h"

// Reads a file's leading numbers, and leaves alone those that it lacks, as "max" does.
static void read_numbers(const char *group, const char *name, long long *first, long long *second) {
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/%s", group, name);
    FILE *file = fopen(path, "re");
    if (file) {
        (void)!fscanf(file, "%lld %lld", first, second);
        fclose(file);
    }
}

static int64_t quota_of(const char *group, bool is_version_2) {
    long long quota = -1, period = 0, unused;
    read_numbers(group, is_version_2 ? "cpu.max" : "cpu.cfs_quota_us", &quota, &period);
    if (!is_version_2) {
        read_numbers(group, "cpu.cfs_period_us", &period, &unused);
    }
    return quota > 0 && period > 0 ? rb_ceil_div(quota, period) : INT_MAX;
}

static bool lists_cpu(char *controllers) {
    for (char *name; (name = strsep(&controllers, ","));) {
        if (strcmp(name, "cpu") == 0) {
            return true;
        }
    }
    return false;
}

// A line is "number:controllers:path", and version 2 of control groups lists no controllers.
static int64_t quota_along(char *line, const char *mount) {
    strsep(&line, ":");
    char *controllers = strsep(&line, ":"), *path = strsep(&line, "\n"), group[PATH_MAX];
    if (!path) {
        return INT_MAX;
    }
    const bool is_version_2 = !*controllers;
    int64_t tightest = INT_MAX;
    if (is_version_2 || lists_cpu(controllers)) {
        // A container sees only its own group, at the top, whatever the path says.
        for (char *end = strchr(path, 0); end; end = strrchr(path, '/')) {
            *end = 0;
            snprintf(group, sizeof group, "%s%s%s", mount, is_version_2 ? "" : "/cpu", path);
            tightest = rb_min(tightest, quota_of(group, is_version_2));
        }
    }
    return tightest;
}

int rb_quota_cpus(const char *membership, const char *mount) {
    int64_t tightest = INT_MAX;
    FILE *file = fopen(membership, "re");
    if (file) {
        for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
            tightest = rb_min(tightest, quota_along(line, mount));
        }
        fclose(file);
    }
    return (int)tightest;
}

int rb_usable_cpus(void) {
    cpu_set_t mask;
    int cpus = sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : 1;
    return (int)rb_min(cpus, rb_quota_cpus("/proc/self/cgroup", "/sys/fs/cgroup"));
}
