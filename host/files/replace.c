#include "host/files/replace.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_LINKS = 40 };

static rowbin_status refuse_path(const char *path, rowbin_error *error) {
    int cause = errno;
    rb_describe(error, RB_FILE_FAILURE, "cannot write %s: %s", path, strerror(cause));
    errno = cause;
    return RB_FILE_FAILURE;
}

// Makes the rename itself last. Not every file system can, and the file is whole either way.
static void sync_folder_of(char *path) {
    int folder = open(dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
}

static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

// A link stays a link. Unlike realpath, this also finds a target that is not there yet.
static bool follow_links(const char *path, char target[PATH_MAX]) {
    char link[PATH_MAX];
    int length = snprintf(target, PATH_MAX, "%s", path), hops = 0;
    for (ssize_t got;
         length < PATH_MAX && hops < MOST_LINKS && (got = readlink(target, link, sizeof link)) > 0;
         hops++) {
        int kept = *link == '/' ? 0 : folder_length(target);
        length = kept + snprintf(target + kept, PATH_MAX - kept, "%.*s", (int)got, link);
    }
    errno = hops < MOST_LINKS ? ENAMETOOLONG : ELOOP;
    return length < PATH_MAX && hops < MOST_LINKS;
}

typedef struct replacement {
    char target[PATH_MAX], temporary[PATH_MAX + 40];
    FILE *file;
} replacement;

static rowbin_status begin(const char *path, replacement *new, rowbin_error *error) {
    static atomic_uint serial;
    if (!follow_links(path, new->target)) {
        return refuse_path(path, error);
    }
    struct stat old;
    bool exists = stat(new->target, &old) == 0;
    RB_REQUIRE(error, !exists || S_ISREG(old.st_mode), "cannot write %s: it is not a plain file",
               path);
    do {
        snprintf(new->temporary, sizeof new->temporary, "%.*srowbin-%d-%u.tmp",
                 folder_length(new->target), new->target, getpid(), serial++);
    } while (!(new->file = fopen(new->temporary, "wxe")) && errno == EEXIST);
    if (!new->file) {
        return refuse_path(path, error);
    }
    if (exists) {
        fchmod(fileno(new->file), old.st_mode & 0777);
    }
    return ROWBIN_OK;
}

rowbin_status rb_check_replaceable(const char *path, rowbin_error *error) {
    replacement new;
    RB_TRY(begin(path, &new, error));
    unlink(new.temporary);
    fclose(new.file);
    return ROWBIN_OK;
}

rowbin_status rb_replace_file(const char *path, rb_file_writer *write, const void *contents,
                              rb_watch *watch, rowbin_error *error) {
    replacement new;
    RB_TRY(begin(path, &new, error));
    rowbin_status status = write(new.file, contents, error);
    if (status == ROWBIN_OK) {
        bool is_on_disk =
            !ferror(new.file) && fflush(new.file) == 0 && fsync(fileno(new.file)) == 0;
        status = is_on_disk ? rb_watch_status(watch) : refuse_path(path, error);
    }
    int cause = errno;
    bool closed = fclose(new.file) == 0;
    if (status == ROWBIN_OK && closed && rename(new.temporary, new.target) == 0) {
        sync_folder_of(new.temporary);
        return ROWBIN_OK;
    }
    cause = status == ROWBIN_OK ? errno : cause;
    unlink(new.temporary);
    errno = cause;
    return status == ROWBIN_OK ? refuse_path(path, error) : status;
}
