// Which builds to try, and where.
#include "rowbin_loader.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "host/loader/candidate.h"
#include "host/loader/report.h"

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

static rowbin_status check_size(const char *name, uint32_t size, rowbin_error *error) {
    if (size < sizeof size || size > 65536) {
        return report(error, ROWBIN_BAD_ARGUMENT, "%s.size is %u, but must be the struct's sizeof",
                      name, size);
    }
    return ROWBIN_OK;
}

static rowbin_status read_options(const rowbin_load_options *given, rowbin_load_options *options,
                                  rowbin_error *error) {
    *options = (rowbin_load_options){0};
    if (!given) {
        return ROWBIN_OK;
    }
    if (check_size("options", given->size, error) != ROWBIN_OK) {
        return ROWBIN_BAD_ARGUMENT;
    }
    for (size_t i = sizeof *options; i < given->size; i++) {
        if (((const char *)given)[i]) {
            return report(error, ROWBIN_UNSUPPORTED,
                          "options sets byte %zu, but this loader knows only the first %zu", i,
                          sizeof *options);
        }
    }
    memcpy(options, given, given->size < sizeof *options ? given->size : sizeof *options);
    return ROWBIN_OK;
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
    return report(error, ROWBIN_BAD_ARGUMENT, "%s is \"%s\", but must be auto, cuda or cpu",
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
                 : report(error, ROWBIN_WRONG_STATE,
                          "cannot tell where librowbin.so is: set ROWBIN_PLUGIN_DIR");
}

static rowbin_status choose_directory(const char *given, search *search, rowbin_error *error) {
    char own[PATH_MAX];
    const char *directory = setting(given, "ROWBIN_PLUGIN_DIR");
    if (!directory) {
        rowbin_status status = own_directory(own, error);
        if (status != ROWBIN_OK) {
            return status;
        }
        directory = own;
    }
    if (!realpath(directory, search->directory)) {
        return report(error, ROWBIN_BAD_ARGUMENT, "cannot use the plugin folder: %s: %s",
                      strerror(errno), directory);
    }
    return ROWBIN_OK;
}

static rowbin_status plan_search(const rowbin_load_options *given, search *search,
                                 rowbin_error *error) {
    rowbin_load_options options;
    rowbin_status status = read_options(given, &options, error);
    *search = (struct search){.count = BUILDS, .device = options.device, .file = options.path};
    if (status != ROWBIN_OK || search->file) {
        search->count = 1;
        return status;
    }
    status = choose_builds(options.backend, search, error);
    return status == ROWBIN_OK ? choose_directory(options.directory, search, error) : status;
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
        report(&verdict->reason, ROWBIN_BAD_ARGUMENT, "the path is too long");
        return;
    }
    judge_candidate(verdict, search->device);
}

rowbin_status rowbin_get_verdict(const rowbin_load_options *options, int32_t candidate,
                                 rowbin_verdict *verdict, rowbin_error *error) {
    if (!verdict) {
        return report(error, ROWBIN_BAD_ARGUMENT, "verdict is NULL");
    }
    search search;
    rowbin_status status = check_size("verdict", verdict->size, error);
    if (status != ROWBIN_OK || (status = plan_search(options, &search, error)) != ROWBIN_OK) {
        return status;
    }
    if (candidate < 0 || candidate >= search.count) {
        return report(error, ROWBIN_BAD_ARGUMENT, "candidate is %d, but must be from 0 to %d",
                      candidate, search.count - 1);
    }
    rowbin_verdict ours;
    try_candidate(&search, candidate, &ours);
    ours.size = verdict->size;
    memset(verdict, 0, ours.size);
    memcpy(verdict, &ours, ours.size < sizeof ours ? ours.size : sizeof ours);
    return ROWBIN_OK;
}

rowbin_status rowbin_load(const rowbin_load_options *options, const rowbin_api **api,
                          rowbin_error *error) {
    if (!api) {
        return report(error, ROWBIN_BAD_ARGUMENT, "api is NULL");
    }
    search search;
    rowbin_status status = plan_search(options, &search, error);
    if (status != ROWBIN_OK) {
        return status;
    }
    rowbin_error reasons = {0};
    for (int candidate = 0; candidate < search.count; candidate++) {
        rowbin_verdict verdict;
        try_candidate(&search, candidate, &verdict);
        if (verdict.api) {
            *api = verdict.api;
            return ROWBIN_OK;
        }
        rowbin_error earlier = reasons;
        report(&reasons, verdict.reason.status, "%s%sthe %s build is not usable: %s (%s)",
               earlier.message, earlier.status ? "; " : "",
               verdict.backend ? verdict.backend : "given", verdict.reason.message, verdict.path);
    }
    return report(error, reasons.status, "%s", reasons.message);
}
