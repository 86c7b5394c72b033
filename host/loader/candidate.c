// From a file to a working table, one check at a time.
#include "host/loader/candidate.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kernels/call/error.h"

// The slots of version 1.0, which every plugin has.
#define FIRST_SLOT offsetof(rowbin_api, probe)
#define LAST_REQUIRED_SLOT offsetof(rowbin_api, is_max_scratch_bytes)

typedef void any_slot(void);

static bool read_at(int file, void *to, size_t bytes, uint64_t offset) {
    return pread(file, to, bytes, (off_t)offset) == (ssize_t)bytes;
}

// The linker's name for the loader's own ELF header.
extern const ElfW(Ehdr) OWN_HEADER __asm__("__ehdr_start") __attribute__((visibility("hidden")));

static bool lies_within(uint64_t offset, uint64_t bytes, uint64_t size) {
    return bytes <= size && offset <= size - bytes;
}

// dlopen maps segments without looking at the file's size, and dies of SIGBUS on a cut one.
static bool is_whole(int file, const ElfW(Ehdr) * header, uint64_t size) {
    for (int i = 0; i < header->e_phnum; i++) {
        ElfW(Phdr) segment;
        if (!read_at(file, &segment, sizeof segment, header->e_phoff + i * sizeof segment) ||
            !lies_within(segment.p_offset, segment.p_filesz, size)) {
            return false;
        }
    }
    return lies_within(header->e_shoff, (uint64_t)header->e_shnum * header->e_shentsize, size);
}

static rowbin_status check_contents(int file, rowbin_error *reason) {
    struct stat facts;
    ElfW(Ehdr) header;
    if (fstat(file, &facts) != 0 || !S_ISREG(facts.st_mode)) {
        return RB_FAIL(reason, ROWBIN_UNSUPPORTED, "not a regular file");
    }
    if (facts.st_size == 0) {
        return RB_FAIL(reason, ROWBIN_UNSUPPORTED, "the file is empty");
    }
    if (!read_at(file, &header, SELFMAG, 0) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) {
        return RB_FAIL(reason, ROWBIN_UNSUPPORTED, "not a shared library");
    }
    bool has_header = read_at(file, &header, sizeof header, 0);
    // dlopen would say that a file for another processor does not exist.
    if (has_header && (header.e_machine != OWN_HEADER.e_machine ||
                       header.e_ident[EI_CLASS] != OWN_HEADER.e_ident[EI_CLASS])) {
        return RB_FAIL(reason, ROWBIN_UNSUPPORTED, "it was built for another kind of processor");
    }
    if (!has_header || !is_whole(file, &header, facts.st_size)) {
        return RB_FAIL(reason, ROWBIN_UNSUPPORTED, "the file is cut short at %lld bytes",
                       (long long)facts.st_size);
    }
    return ROWBIN_OK;
}

static rowbin_status check_file(const char *path, rowbin_error *reason) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) {
        return RB_FAIL(reason, ROWBIN_UNSUPPORTED, "cannot open it: %s", strerror(errno));
    }
    rowbin_status status = check_contents(file, reason);
    close(file);
    return status;
}

static rowbin_status check_table(const rowbin_api *api, const char *backend, rowbin_error *reason) {
    if (api->version >> 16 != ROWBIN_ABI_MAJOR) {
        return RB_FAIL(reason, ROWBIN_UNSUPPORTED, "it offers ABI %u.%u, but this loader needs %d",
                       api->version >> 16, api->version & 0xffff, ROWBIN_ABI_MAJOR);
    }
    if (api->size < LAST_REQUIRED_SLOT + sizeof(any_slot *)) {
        return RB_FAIL(reason, ROWBIN_UNSUPPORTED,
                       "its table is too short: %u bytes, where ABI %d.0 has %zu", api->size,
                       ROWBIN_ABI_MAJOR, LAST_REQUIRED_SLOT + sizeof(any_slot *));
    }
    // A later slot may be absent, but not empty.
    const size_t known = api->size < sizeof *api ? api->size : sizeof *api;
    for (size_t offset = FIRST_SLOT; offset + sizeof(any_slot *) <= known;
         offset += sizeof(any_slot *)) {
        any_slot *slot;
        memcpy(&slot, (const char *)api + offset, sizeof slot);
        if (!slot) {
            return RB_FAIL(reason, ROWBIN_UNSUPPORTED, "its table has no slot at byte %zu", offset);
        }
    }
    if (!api->backend || !api->release) {
        return RB_FAIL(reason, ROWBIN_UNSUPPORTED, "its table does not name its build and release");
    }
    if (backend && strcmp(api->backend, backend) != 0) {
        return RB_FAIL(reason, ROWBIN_UNSUPPORTED, "it is the %s build under another name",
                       api->backend);
    }
    return ROWBIN_OK;
}

static const rowbin_api *find_table(void *plugin, const char *backend, rowbin_error *reason) {
    rowbin_get_api_function *get_api = (rowbin_get_api_function *)dlsym(plugin, "rowbin_get_api");
    if (!get_api) {
        rb_describe(reason, ROWBIN_UNSUPPORTED, "not a rowbin plugin: it has no rowbin_get_api");
        return NULL;
    }
    const rowbin_api *api = get_api(ROWBIN_ABI_VERSION);
    if (!api) {
        rb_describe(reason, ROWBIN_UNSUPPORTED, "it does not offer ABI %d, which this loader needs",
                    ROWBIN_ABI_MAJOR);
        return NULL;
    }
    return check_table(api, backend, reason) == ROWBIN_OK ? api : NULL;
}

void judge_candidate(rowbin_verdict *verdict, int32_t device) {
    rowbin_error *reason = &verdict->reason;
    if (check_file(verdict->path, reason) != ROWBIN_OK) {
        return;
    }
    void *plugin = dlopen(verdict->path, RTLD_NOW | RTLD_LOCAL);
    if (!plugin) {
        rb_describe(reason, ROWBIN_UNSUPPORTED, "%s", dlerror());
        return;
    }
    const rowbin_api *api = find_table(plugin, verdict->backend, reason);
    if (api) {
        reason->status = api->probe(device, reason);
    }
    if (reason->status == ROWBIN_OK) {
        verdict->api = api;
        verdict->backend = api->backend;
    } else {
        dlclose(plugin);
    }
}
