// rowbin-smoke passes a sound plugin, and catches flawed ones.
#include <string.h>

#include "tests/c/support/stand_in.h"

SUITE(smoke);

enum { SLOTS = (sizeof(rowbin_api) - offsetof(rowbin_api, probe)) / sizeof(void *) };

// What it printed, on both streams.
static const char *smoke(const char *arguments, int wanted_status) {
    int status;
    const char *output =
        run_command(formatted("'%s' %s 2>&1", built("bin/rowbin-smoke"), arguments), &status);
    CHECK(status == wanted_status, "Status %d:\n%s", status, output);
    return output;
}

static void check_says(const char *output, const char *part) {
    CHECK(strstr(output, part), "No \"%s\" in:\n%s", part, output);
}

Test(smoke, every_slot_of_a_sound_plugin_passes) {
    const char *plugin = built(formatted("lib/librowbin_%s.so", api->backend));
    const char *output = smoke("", 0);
    check_says(output, plugin);
    check_says(output, formatted("\n%d of %d slots passed\n", SLOTS, SLOTS));
    CHECK(strcmp(smoke(plugin, 0), output) == 0);
}

Test(smoke, a_slightly_wrong_answer_is_caught) {
    const char *output = smoke(stand_in("wrong sum"), 1);
    check_says(output,
               "bins_histogram                      FAILED: element 0 of args->out is wrong");
    check_says(output, formatted("%d of %d slots passed", SLOTS - 2, SLOTS));
}

Test(smoke, taking_null_and_crashing_on_it_are_caught) {
    check_says(smoke(stand_in("takes NULL"), 1), "FAILED: it took NULL as argument 1");
    check_says(smoke(stand_in("crash on NULL"), 1),
               "locate                              FAILED: it crashed");
}

// Nothing that a host can see tells whether these did their work.
static bool may_idle(size_t at) {
    return at == offsetof(rowbin_api, probe) || at == offsetof(rowbin_api, context_destroy) ||
           at == offsetof(rowbin_api, metadata_destroy) ||
           at == offsetof(rowbin_api, binner_destroy) || at == offsetof(rowbin_api, bins_destroy) ||
           at == offsetof(rowbin_api, grower_destroy);
}

Test(smoke, any_slot_that_does_nothing_fails_on_its_own_line) {
    for (int slot = 0; slot < SLOTS; slot++) {
        size_t at = offsetof(rowbin_api, probe) + slot * sizeof(void *);
        if (may_idle(at)) {
            continue;
        }
        setenv("STAND_IN_IDLE_SLOT", formatted("%zu", at), true);
        const char *output = smoke(stand_in("none"), 1), *line = output;
        for (int skipped = 0; skipped <= slot && line; skipped++) {
            line = strchr(line + 1, '\n');
        }
        CHECK(line && strncmp(line + 37, "FAILED", 6) == 0, "Slot %d:\n%s", slot, output);
    }
}

Test(smoke, an_unusable_file_fails_and_bad_usage_is_told_apart) {
    check_says(smoke(stand_in("failing probe"), 1), "no kernel image");
    check_says(smoke("no-such-plugin.so", 1), "No such file");
    check_says(smoke(stand_in("next minor"), 0), "newer slots");
    check_says(smoke("--help", 0), "usage:");
    check_says(smoke("one.so two.so", 2), "usage:");
    check_says(smoke("--backend gpu", 2), "auto, cuda or cpu");
    check_says(smoke("--device first", 2), "--device is \"first\"");
}
