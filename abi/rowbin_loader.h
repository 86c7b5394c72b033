// The loader, librowbin.so: finds the CUDA or the CPU build and makes sure that it works.
//
// Both functions may be called from any thread, any number of times. A plugin stays mapped for the
// life of the process, and both builds can be in use at once.
#ifndef ROWBIN_LOADER_H
#define ROWBIN_LOADER_H

#include "rowbin.h"

#ifdef __cplusplus
extern "C" {
#endif

// A sized struct, as rowbin.h describes them.
typedef struct rowbin_load_options {
    uint32_t size;
    int32_t device; // the CUDA ordinal to probe; negative means 0
    // "auto", "cuda" or "cpu". Default: ROWBIN_BACKEND, else "auto", which alone falls back.
    const char *backend;
    // Default: ROWBIN_PLUGIN_DIR, else the folder of librowbin.so. No other folder is searched.
    const char *directory;
    const char *path; // one plugin file to try, of either build, in place of any search
} rowbin_load_options;

// A sized struct.
typedef struct rowbin_verdict {
    uint32_t size;
    int32_t candidates;    // how many `options` allows
    const char *backend;   // "cuda" or "cpu"; NULL for a `path` that is not usable
    const rowbin_api *api; // NULL if the candidate is not usable
    rowbin_error reason;   // why not; ROWBIN_OK and an empty message if it is
    char path[4096];
} rowbin_verdict;

// Gives the table of the first usable candidate. The error has each one's reason.
rowbin_status rowbin_load(const rowbin_load_options *options, const rowbin_api **api,
                          rowbin_error *error);

// Tries one candidate, counted from 0 in rowbin_load's order. An unusable one is a verdict and
// not a failure.
rowbin_status rowbin_get_verdict(const rowbin_load_options *options, int32_t candidate,
                                 rowbin_verdict *verdict, rowbin_error *error);

#ifdef __cplusplus
}
#endif

#endif
