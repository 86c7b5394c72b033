// The C example, on the build under test.
#include <string.h>

#include "tests/c/support/fixture.h"

SUITE(example);

Test(example, prints_the_best_row_of_each_query) {
    const char *plugin = built(formatted("lib/librowbin_%s.so", api->backend));
    int status;
    const char *output =
        run_command(formatted("'%s' '%s'", built("examples/best_rows"), plugin), &status);
    CHECK(status == 0);
    CHECK(strcmp(output, "query 0: row 1\nquery 1: row 3\nquery 2: row 6\n") == 0, "%s", output);
}
