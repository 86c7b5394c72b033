// The loader, against real files in a folder of each test's own.
#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/c/support/stand_in.h"

static char folder[] = "/tmp/rowbin-loader-XXXXXX";
static const char *cpu_path, *cuda_path;

static void shell(const char *command) {
    int status;
    run_command(command, &status);
    CHECK(status == 0, "%s", command);
}

static void copy_file(const char *from, const char *to) {
    shell(formatted("cp --remove-destination '%s' '%s'", from, to));
}

// The folder starts with a sound CPU build and no CUDA build.
static void make_folder(void) {
    CHECK(mkdtemp(folder));
    cpu_path = formatted("%s/librowbin_cpu.so", folder);
    cuda_path = formatted("%s/librowbin_cuda.so", folder);
    CHECK(symlink(built("lib/librowbin_cpu.so"), cpu_path) == 0);
    setenv("ROWBIN_PLUGIN_DIR", folder, true);
    unsetenv("ROWBIN_BACKEND");
}

static void remove_folder(void) {
    shell(formatted("rm -r '%s'", folder));
    forget_all();
}

TestSuite(loader, .init = make_folder, .fini = remove_folder, .timeout = 900);

#define OPTIONS(...) (&(rowbin_load_options){.size = sizeof(rowbin_load_options), __VA_ARGS__})

static bool loads(const rowbin_load_options *options, const char *backend) {
    OK(rowbin_load(options, &api, &error));
    return strcmp(api->backend, backend) == 0;
}

static rowbin_verdict verdict_on(const rowbin_load_options *options, int candidate) {
    rowbin_verdict verdict = {.size = sizeof verdict};
    OK(rowbin_get_verdict(options, candidate, &verdict, &error));
    return verdict;
}

// The verdict has the reason, "cuda" fails with it, and "auto" falls back.
static void check_cuda_is_unusable(const char *reason) {
    rowbin_verdict verdict = verdict_on(NULL, 0);
    CHECK(!verdict.api && verdict.candidates == 2 && strcmp(verdict.backend, "cuda") == 0);
    CHECK(strcmp(verdict.path, cuda_path) == 0, "%s", verdict.path);
    CHECK(verdict.reason.status != ROWBIN_OK && strstr(verdict.reason.message, reason), "%s",
          verdict.reason.message);
    api = NULL;
    REFUSED(rowbin_load(OPTIONS(.backend = "cuda"), &api, &error), verdict.reason.status, reason,
            cuda_path);
    CHECK(!api && loads(NULL, "cpu"));
}

Test(loader, what_is_no_library_is_a_verdict) {
    check_cuda_is_unusable("No such file");
    shell(formatted(": > '%s'", cuda_path));
    check_cuda_is_unusable("the file is empty");
    shell(formatted("seq 100 > '%s'", cuda_path));
    check_cuda_is_unusable("not a shared library");
    CHECK(unlink(cuda_path) == 0 && mkfifo(cuda_path, 0600) == 0);
    check_cuda_is_unusable("not a regular file");
    CHECK(unlink(cuda_path) == 0 && mkdir(cuda_path, 0700) == 0);
    check_cuda_is_unusable("not a regular file");
}

Test(loader, a_file_cut_at_any_length_is_a_verdict) {
    copy_file(cpu_path, cuda_path);
    struct stat whole;
    CHECK(stat(cuda_path, &whole) == 0);
    for (off_t length = whole.st_size - 1; length >= SELFMAG; length -= 1 + length / 64) {
        CHECK(truncate(cuda_path, length) == 0);
        check_cuda_is_unusable(formatted("cut short at %lld bytes", (long long)length));
    }
}

static void overwrite(const char *path, off_t offset, const void *bytes, size_t count) {
    int file = open(path, O_WRONLY);
    CHECK(pwrite(file, bytes, count, offset) == (ssize_t)count && close(file) == 0);
}

Test(loader, a_cut_file_with_no_section_table_is_a_verdict) {
    copy_file(cpu_path, cuda_path);
    overwrite(cuda_path, offsetof(Elf64_Ehdr, e_shoff), &(Elf64_Off){0}, sizeof(Elf64_Off));
    overwrite(cuda_path, offsetof(Elf64_Ehdr, e_shnum), &(Elf64_Half){0}, sizeof(Elf64_Half));
    CHECK(truncate(cuda_path, 10000) == 0);
    check_cuda_is_unusable("cut short at 10000 bytes");
}

Test(loader, a_foreign_library_is_a_verdict) {
    copy_file(cpu_path, cuda_path);
    overwrite(cuda_path, offsetof(Elf64_Ehdr, e_machine), &(Elf64_Half){EM_S390},
              sizeof(Elf64_Half));
    check_cuda_is_unusable("another kind of processor");
    copy_file(built("examples/best_rows"), cuda_path);
    check_cuda_is_unusable("executable");
    copy_file(built("lib/librowbin.so.1"), cuda_path);
    check_cuda_is_unusable("it has no rowbin_get_api");
    copy_file(cpu_path, cuda_path);
    check_cuda_is_unusable("it is the cpu build under another name");
}

Test(loader, a_flawed_table_is_a_verdict) {
    const char *const flaws[][2] = {{"no table", "does not offer ABI 1"},
                                    {"next major", "offers ABI 2.0, but this loader needs 1"},
                                    {"short table", "its table is too short: 40 bytes"},
                                    {"no name", "does not name its build"},
                                    {"failing probe", "no kernel image for GPU 0"}};
    for (int i = 0; i < COUNT(flaws); i++) {
        copy_file(stand_in(flaws[i][0]), cuda_path);
        check_cuda_is_unusable(flaws[i][1]);
    }
    REFUSED(rowbin_load(OPTIONS(.backend = "cuda", .device = 3), &api, &error),
            ROWBIN_DEVICE_FAILURE, "GPU 3");
}

Test(loader, every_slot_is_required) {
    copy_file(stand_in("none"), cuda_path);
    for (size_t at = offsetof(rowbin_api, probe); at < sizeof *api; at += sizeof api->probe) {
        setenv("STAND_IN_NULL_SLOT", formatted("%zu", at), true);
        check_cuda_is_unusable(formatted("no slot at byte %zu", at));
    }
}

Test(loader, auto_prefers_cuda_and_takes_a_newer_minor_version) {
    copy_file(stand_in("next minor"), cuda_path);
    CHECK(loads(NULL, "cuda") && api->size > sizeof *api);
    rowbin_verdict first = verdict_on(NULL, 0), second = verdict_on(NULL, 1);
    CHECK(first.api == api && first.reason.status == ROWBIN_OK && !first.reason.message[0]);
    CHECK(loads(OPTIONS(.backend = "cpu"), "cpu") && second.api == api && first.api != api);
}

Test(loader, with_no_usable_build_the_error_has_both_reasons) {
    copy_file(stand_in("failing probe"), cuda_path);
    CHECK(unlink(cpu_path) == 0);
    REFUSED(rowbin_load(NULL, &api, &error), ROWBIN_UNSUPPORTED, "no kernel image", cuda_path,
            "No such file", cpu_path);
    CHECK(rowbin_load(NULL, &api, NULL) == ROWBIN_UNSUPPORTED);
}

Test(loader, options_beat_variables) {
    copy_file(stand_in("none"), cuda_path);
    setenv("ROWBIN_BACKEND", "CPU", true);
    CHECK(loads(NULL, "cpu") && verdict_on(NULL, 0).candidates == 1);
    CHECK(loads(OPTIONS(.backend = "auto"), "cuda"));
    CHECK(strcmp(verdict_on(OPTIONS(.directory = built("lib")), 0).path,
                 built("lib/librowbin_cpu.so")) == 0);
    CHECK(loads(OPTIONS(.path = cuda_path), "cuda"));
}

Test(loader, the_working_directory_is_never_searched) {
    copy_file(stand_in("none"), cuda_path);
    setenv("ROWBIN_PLUGIN_DIR", "", true);
    CHECK(chdir(folder) == 0);
    CHECK(strcmp(verdict_on(NULL, 0).path, built("lib/librowbin_cuda.so")) == 0);
    CHECK(strcmp(verdict_on(NULL, 1).path, built("lib/librowbin_cpu.so")) == 0);
}

Test(loader, a_bare_file_name_is_not_looked_up_in_the_system) {
    CHECK(chdir(folder) == 0);
    CHECK(loads(OPTIONS(.path = "librowbin_cpu.so"), "cpu"));
    REFUSED(rowbin_load(OPTIONS(.path = "libm.so.6"), &api, &error), ROWBIN_UNSUPPORTED,
            "No such file");
}

Test(loader, bad_arguments_are_named) {
    rowbin_verdict verdict = {.size = sizeof verdict};
    REFUSED(rowbin_load(NULL, NULL, &error), ROWBIN_BAD_ARGUMENT, "api is NULL");
    REFUSED(rowbin_load(&(rowbin_load_options){0}, &api, &error), ROWBIN_BAD_ARGUMENT,
            "options.size is 0");
    REFUSED(rowbin_load(OPTIONS(.directory = cuda_path), &api, &error), ROWBIN_BAD_ARGUMENT,
            "plugin folder", cuda_path);
    REFUSED(rowbin_load(OPTIONS(.path = formatted("%05000d", 0)), &api, &error),
            ROWBIN_BAD_ARGUMENT, "too long");
    REFUSED(rowbin_get_verdict(NULL, 0, NULL, &error), ROWBIN_BAD_ARGUMENT, "verdict is NULL");
    REFUSED(rowbin_get_verdict(NULL, 0, &(rowbin_verdict){0}, &error), ROWBIN_BAD_ARGUMENT,
            "verdict.size is 0");
    REFUSED(rowbin_get_verdict(NULL, 2, &verdict, &error), ROWBIN_BAD_ARGUMENT, "candidate is 2");
    setenv("ROWBIN_BACKEND", "gpu", true);
    REFUSED(rowbin_load(NULL, &api, &error), ROWBIN_BAD_ARGUMENT, "ROWBIN_BACKEND is \"gpu\"");
}

Test(loader, older_and_newer_structs_behave) {
    rowbin_load_options older = {.size = offsetof(rowbin_load_options, path), .path = "unread"};
    CHECK(loads(&older, "cpu"));
    struct {
        rowbin_load_options known;
        uint64_t appended;
    } newer = {.known.size = sizeof newer};
    CHECK(loads(&newer.known, "cpu"));
    newer.appended = 1;
    REFUSED(rowbin_load(&newer.known, &api, &error), ROWBIN_UNSUPPORTED, "sets byte 32");

    rowbin_verdict verdict = {.size = offsetof(rowbin_verdict, path), .path = "unwritten"};
    OK(rowbin_get_verdict(NULL, 1, &verdict, &error));
    CHECK(verdict.api == api && strcmp(verdict.path, "unwritten") == 0);
}
