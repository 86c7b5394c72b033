// Which builds to try, and where.
#include "rowbin_loader.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "host/loader/candidate.h"
#include "kernels/call/sized.h"

static const char *const BY_PREFERENCE[] = {"cuda", "cpu"};
enum { BUILDS = sizeof BY_PREFERENCE / sizeof *BY_PREFERENCE };

typedef struct search {
    int first, count; // of BY_PREFERENCE
    const char *file; // if set, the only candidate
    int32_t device;
    char directory[PATH_MAX];
} search;

static const char *setting(const char *given, const char *variable) {
    const char *value = given ? given : secure_getenv(variable);
    return value && *value ? value : NULL;
}

static rowbin_status choose_builds(const char *given, search *search, rowbin_error *error) {
    const char *backend = setting(given, "ROWBIN_BACKEND");
    if (!backend || strcasecmp(backend, "auto") == 0) {
        return ROWBIN_OK;
    }
    for (int i = 0; i < BUILDS; i++) {
        if (strcasecmp(backend, BY_PREFERENCE[i]) == 0) {
            search->first = i;
            search->count = 1;
            return ROWBIN_OK;
        }
    }
    return RB_FAIL(error, ROWBIN_BAD_ARGUMENT, "%s is \"%s\", but must be auto, cuda or cpu",
                   given ? "backend" : "ROWBIN_BACKEND", backend);
}

// The dynamic linker recorded this when it loaded us, so a later chdir cannot mislead it.
static rowbin_status own_directory(char *directory, rowbin_error *error) {
    Dl_info self;
    void *handle = dladdr((void *)own_directory, &self)
                       ? dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
                       : NULL;
    bool found = handle && dlinfo(handle, RTLD_DI_ORIGIN, directory) == 0;
    if (handle) {
        dlclose(handle);
    }
    return found ? ROWBIN_OK
                 : RB_FAIL(error, ROWBIN_WRONG_STATE,
                           "cannot tell where librowbin.so is: set ROWBIN_PLUGIN_DIR");
}

static rowbin_status choose_directory(const char *given, search *search, rowbin_error *error) {
    char own[PATH_MAX];
    const char *directory = setting(given, "ROWBIN_PLUGIN_DIR");
    if (!directory) {
        RB_TRY(own_directory(own, error));
        directory = own;
    }
    if (!realpath(directory, search->directory)) {
        return RB_FAIL(error, ROWBIN_BAD_ARGUMENT, "cannot use the plugin folder: %s: %s",
                       strerror(errno), directory);
    }
    return ROWBIN_OK;
}

static rowbin_status plan_search(const rowbin_load_options *given, search *search,
                                 rowbin_error *error) {
    rowbin_load_options options;
    RB_TRY(RB_READ_OPTIONS(error, &options, given));
    *search = (struct search){
        .count = options.path ? 1 : BUILDS, .device = options.device, .file = options.path};
    if (search->file) {
        return ROWBIN_OK;
    }
    RB_TRY(choose_builds(options.backend, search, error));
    return choose_directory(options.directory, search, error);
}

static void try_candidate(const search *search, int candidate, rowbin_verdict *verdict) {
    *verdict = (rowbin_verdict){.candidates = search->count};
    size_t length;
    if (search->file) {
        // Given a name with no slash, dlopen would search the system's folders.
        length = snprintf(verdict->path, sizeof verdict->path, "%s%s",
                          strchr(search->file, '/') ? "" : "./", search->file);
    } else {
        verdict->backend = BY_PREFERENCE[search->first + candidate];
        length = snprintf(verdict->path, sizeof verdict->path, "%s/librowbin_%s.so",
                          search->directory, verdict->backend);
    }
    if (length >= sizeof verdict->path) {
        rb_describe(&verdict->reason, ROWBIN_BAD_ARGUMENT, "the path is too long");
        return;
    }
    judge_candidate(verdict, search->device);
}

rowbin_status rowbin_get_verdict(const rowbin_load_options *options, int32_t candidate,
                                 rowbin_verdict *verdict, rowbin_error *error) {
    search search;
    RB_TRY(plan_search(options, &search, error));
    RB_REQUIRE(error, candidate >= 0 && candidate < search.count,
               "candidate is %d, but must be from 0 to %d", candidate, search.count - 1);
    rowbin_verdict ours;
    try_candidate(&search, candidate, &ours);
    return rb_write_sized(verdict, &ours, sizeof ours, "verdict", error);
}

rowbin_status rowbin_load(const rowbin_load_options *options, const rowbin_api **api,
                          rowbin_error *error) {
    RB_REQUIRE_GIVEN(error, api);
    search search;
    RB_TRY(plan_search(options, &search, error));
    rowbin_error reasons = {0};
    for (int candidate = 0; candidate < search.count; candidate++) {
        rowbin_verdict verdict;
        try_candidate(&search, candidate, &verdict);
        if (verdict.api) {
            *api = verdict.api;
            return ROWBIN_OK;
        }
        rowbin_error earlier = reasons;
        rb_describe(&reasons, verdict.reason.status, "%s%sthe %s build is not usable: %s (%s)",
                    earlier.message, earlier.status ? "; " : "",
                    verdict.backend ? verdict.backend : "given", verdict.reason.message,
                    verdict.path);
    }
    return RB_FAIL(error, reasons.status, "%s", reasons.message);
}
