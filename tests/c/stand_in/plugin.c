// A plugin for testing hosts: the CPU build at STAND_IN_FOR, posing as the CUDA build, with the
// flaw that STAND_IN_FLAW names.
#include <dlfcn.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "rowbin.h"

static const rowbin_api *real;

static struct {
    rowbin_api api;
    void (*appended)(void);
} table;

static bool has_flaw(const char *name) {
    const char *flaw = getenv("STAND_IN_FLAW");
    return flaw && strcmp(flaw, name) == 0;
}

static rowbin_status probe(int32_t device, rowbin_error *error) {
    if (has_flaw("failing probe")) {
        error->status = ROWBIN_DEVICE_FAILURE;
        snprintf(error->message, sizeof error->message, "no kernel image for GPU %d", device);
        return error->status;
    }
    return real->probe(device, error);
}

static rowbin_status histogram(const rowbin_bins *bins, const rowbin_histogram_args *args,
                               void *stream, rowbin_error *error) {
    rowbin_status status = real->bins_histogram(bins, args, stream, error);
    if (status == ROWBIN_OK && has_flaw("wrong sum")) {
        *(double *)args->out->data += 0x1p-20;
    }
    return status;
}

static rowbin_status locate(const void *address, rowbin_device *device, rowbin_error *error) {
    if (!address && has_flaw("crash on NULL")) {
        raise(SIGSEGV);
    }
    return real->locate(has_flaw("takes NULL") ? &table : address, device, error);
}

// It stands for any slot, since the caller removes the arguments.
static rowbin_status do_nothing(void) { return ROWBIN_OK; }

// Replaces the slot at the byte offset that `variable` holds, if it is set.
static void replace_slot(const char *variable, rowbin_status (*slot)(void)) {
    const char *offset = getenv(variable);
    if (offset) {
        memcpy((char *)&table + strtoul(offset, NULL, 10), &slot, sizeof slot);
    }
}

const rowbin_api *rowbin_get_api(uint32_t version) {
    void *plugin = dlopen(getenv("STAND_IN_FOR"), RTLD_NOW | RTLD_LOCAL);
    real = ((rowbin_get_api_function *)dlsym(plugin, "rowbin_get_api"))(version);
    rowbin_api *api = &table.api;
    *api = *real;
    api->backend = has_flaw("no name") ? NULL : "cuda";
    api->probe = probe;
    api->locate = locate;
    api->bins_histogram = histogram;
    replace_slot("STAND_IN_NULL_SLOT", NULL);
    replace_slot("STAND_IN_IDLE_SLOT", do_nothing);
    if (has_flaw("short table")) {
        api->size = offsetof(rowbin_api, context_destroy);
    } else if (has_flaw("next major")) {
        api->version = (ROWBIN_ABI_MAJOR + 1) << 16;
    } else if (has_flaw("next minor")) {
        api->version++;
        api->size = sizeof table;
    }
    return has_flaw("no table") ? NULL : api;
}
