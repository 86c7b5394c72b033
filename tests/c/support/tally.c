// Criterion's own summary leaves skipped tests out. This names each, with its reason, and counts.
#include <criterion/criterion.h>
#include <criterion/hooks.h>
#include <criterion/stats.h>
#include <stdio.h>

ReportHook(POST_ALL)(struct criterion_global_stats *all) {
    int passed = 0, failed = 0, skipped = 0;
    for (const struct criterion_suite_stats *suite = all->suites; suite; suite = suite->next) {
        for (const struct criterion_test_stats *test = suite->tests; test; test = test->next) {
            if (test->test_status == CR_STATUS_SKIPPED && test->message) { // else filtered out
                fprintf(stderr, "skipped %s/%s: %s\n", test->test->category, test->test->name,
                        test->message);
                skipped++;
            }
            passed += test->test_status == CR_STATUS_PASSED;
            failed += test->test_status == CR_STATUS_FAILED;
        }
    }
    fprintf(stderr, "%d passed, %d failed, %d skipped\n", passed, failed, skipped);
}
