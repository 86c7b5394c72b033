// `rowbin rank`, run as users run it.
#include <unistd.h>

#include "tests/c/support/files.h"
#include "tests/c/support/random.h"

SUITE(command_rank);

// A table whose grades follow a number and a category. A few numbers are missing.
static void write_table(const char *name, int queries, int seed) {
    static const char *const colours[] = {"red", "green", "blue", "pink", "grey", "teal"};
    FILE *file = fopen(scratch_path(name), "w");
    CHECK(file);
    random_seed(seed);
    fputs("grade,search,size,colour,noise\n", file);
    for (int row = 0; row < 20 * queries; row++) {
        const int size = (int)random_between(0, 299), colour = (int)random_between(0, 5);
        fprintf(file, "%d,%d,%s,%s,%f\n", size / 100 + colour % 2, row / 20,
                size < 9 ? "NA" : formatted("%d", size), colours[colour], random_unit());
    }
    CHECK(fclose(file) == 0);
}

static const char *shell(const char *command) {
    int status;
    const char *output =
        run_command(formatted("cd '%s' && %s", scratch_path(""), command), &status);
    CHECK(status == 0, "%s: %s", command, output);
    return output;
}

static const char *public_path(const char *name) {
    return remember(realpath(public_data(name), NULL), free);
}

Test(command_rank, it_learns_and_top_reads_its_scores) {
    write_table("train", 60, 1);
    write_table("test", 2, 2);
    const char *files = "rank train --test test --query search";
    CHECK_TEXT(run_rowbin(0, "%s --trees 30 --scores-out scores", files),
               "            rows   queries   NDCG@1   NDCG@3   NDCG@5  NDCG@10\n"
               "train       1200        60   1.0000   1.0000   1.0000   1.0000\n"
               "test          40         2   1.0000   1.0000   1.0000   1.0000\n");
    CHECK_HAS(notes, "grew 30 trees");
    CHECK_TEXT(run_rowbin(0, "top test --query search --scores scores | cut -f 1,3"),
               "query\tlabel\n0\t3\n1\t3\n");
    CHECK_HAS(run_rowbin(0, "%s --trees 0 --json", files),
              "\"test\": {\"rows\": 40, \"queries\": 2, \"ndcg@1\": 0.");
}

Test(command_rank, init_scores_and_weights_count_and_side_files_stay_with_their_data) {
    scratch_file("train", "0 1:1\n1 1:2\n0 1:1\n1 1:2\n");
    scratch_file("sizes", "2\n2\n");
    scratch_file("train.init", "0\n1.5\n2\n0\n");
    scratch_file("train.weight", "3\n3\n1\n1\n");
    scratch_file("test", "0 1:1\n1 1:2\n0 1:1\n");
    scratch_file("test.init", "0.25\n7\n-1\n");
    const char *json = run_rowbin(
        0, "rank train --query-file sizes --test test --trees 0 --json --scores-out scores");
    CHECK_HAS(json,
              "{\n  \"trees\": 0,\n  \"train\": {\"rows\": 4, \"queries\": 2, \"ndcg@1\": 0.75,");
    CHECK_HAS(json, "\"test\": {\"rows\": 3, \"queries\": 1, \"ndcg@1\": 1,");
    CHECK_HAS(notes, "all rows make one query");
    CHECK_TEXT(shell("cat scores"), "0.25\n7\n-1\n");
    run_rowbin(0, "rank train --query-file sizes --trees 2");
    CHECK_HAS(notes, "no split was found");
}

Test(command_rank, a_test_file_without_labels_is_scored) {
    scratch_file("train", "y,a,b\n0,1,5\n1,2,5\n");
    scratch_file("test", "a,b\n1,5\n2,5\n2,6\n");
    CHECK_HAS(run_rowbin(0, "rank train --test test --min-data-in-bin 1 --min-data-in-leaf 1 "
                            "--trees 1 --learning-rate 0.5 --json --scores-out scores"),
              "\"test\": {\"rows\": 3, \"queries\": 1, \"ndcg@1\": null,");
    CHECK_TEXT(shell("cat scores"), "-1\n1\n1\n");
}

Test(command_rank, bad_data_is_refused_and_no_file_is_touched) {
    scratch_file("good", "0 1:1\n1 1:2\n");
    scratch_file("prices", "0 1:1\n2.5 1:2\n");
    scratch_file("words", "y,a\ncat,1\ndog,2\n");
    scratch_file("negative", "0:1 1:1\n1:-2 1:2\n");
    scratch_file("two", "1 2\n3 4\n");
    scratch_file("old", "old");
    const char *cases[][2] = {
        {"prices -o old", "prices: labels[1] is 2.5, but must be a whole number from 0 to 30"},
        {"good --test prices --scores-out old", "prices: labels[1] is 2.5"},
        {"words", "words: the labels are text"},
        {"words --no-labels", "words has no labels"},
        {"negative", "weights[1] is -2"},
        {"good --init-file two", "2 init scores"},
        {"good --test old --scores-out ./old", "--scores-out would replace old"},
        {"good -o new --scores-out ./new", "are both new"},
        {"good -o old --scores-out nowhere/scores", "cannot write nowhere/scores"},
    };
    for (int i = 0; i < COUNT(cases); i++) {
        CHECK_TEXT(run_rowbin(1, "rank %s", cases[i][0]), "");
        CHECK_HAS(notes, cases[i][1]);
    }
    CHECK_TEXT(shell("ls; cat old"), "good\nnegative\nnotes\nold\nprices\ntwo\nwords\nold");
}

Test(command_rank, scores_replace_a_file_whole_or_not_at_all) {
    write_table("train", 20, 1);
    scratch_file("old", "old");
    CHECK_HAS(
        shell(formatted(
            "ulimit -f 1; ! GCOV_PREFIX=/dev/null '%s' rank train --trees 2 --scores-out old 2>&1",
            built("bin/rowbin"))),
        "old: File too large");
    CHECK_TEXT(shell("ls; cat old"), "old\ntrain\nold");
}

Test(command_rank, bad_usage_exits_with_2) {
    const char *cases[][2] = {
        {"rank a --trees -1", "from 0 to 2147483647"},
        {"rank a --trees 1.000", "whole number"},
        {"rank a --num-leaves 1", "from 2 to 131072"},
        {"rank a --learning-rate 0", "above 0"},
        {"rank a --lambda-l2 0,5", "such as 0.5"},
        {"rank a --lambda-l2 nan", "of 0 or more"},
        {"rank a --trees 1 --trees 2", "given twice"},
        {"rank - --test -", "only one file"},
        {"rank a --scores-out -", "needs a file"},
        {"rank a --scores b", "rank takes no --scores"},
        {"stage a --trees 3", "no option \"--trees\""},
    };
    for (int i = 0; i < COUNT(cases); i++) {
        CHECK_TEXT(run_rowbin(2, "%s", cases[i][0]), "");
        CHECK_HAS(notes, cases[i][1]);
    }
    CHECK_HAS(run_rowbin(0, "rank --help"), "--min-data-in-leaf N");
}

Test(command_rank, its_options_leave_the_abbreviations_of_other_commands_alone) {
    scratch_file("data", "0 1:1\n1 1:2\n");
    scratch_file("scores", "2\n1\n");
    CHECK_HAS(run_rowbin(0, "top data --score scores --t 1 --max 9 --min-data 1"), "0\t0\t0\t2\n");
    CHECK_HAS(run_rowbin(0, "top data --e UTF-8 --max- 9"), "0\t1\t1\n");
}

Test(command_rank, it_gives_lightgbms_ndcg_on_lightgbms_example) {
    CHECK_HAS(run_rowbin(0,
                         "rank '%s' --test '%s' --min-data-in-leaf 50 --min-sum-hessian-in-leaf 5",
                         public_path("lambdarank/rank.train"), public_path("lambdarank/rank.test")),
              "test         768        50   0.5937   0.6467   0.6703   0.7478\n");
}

// The build under test, beside one thread of the CPU build with baseline instructions.
static void check_same_files(const char *data, const char *options) {
    run_rowbin(0, "rank '%s' %s --backend %s -o ours --scores-out our_scores", data, options,
               api->backend);
    CHECK_HAS(notes, formatted("using the %s build", api->backend));
    shell(formatted(
        "ROWBIN_SIMD=0 '%s' rank '%s' %s -q --backend cpu --threads 1 -o plain --scores-out scores",
        built("bin/rowbin"), data, options));
    shell("cmp ours plain && cmp our_scores scores");
}

Test(command_rank, both_builds_write_the_same_model) {
    write_table("train", 100, 1);
    check_same_files("train", "--query search --trees 10 --max-depth 4 --lambda-l1 0.01");
}

Test(command_rank, both_builds_write_the_same_model_for_public_data) {
    const char *trees = on_gpu() ? "--trees 100" : "--trees 5";
    check_same_files(public_path("lambdarank/rank.train"),
                     formatted("%s --min-data-in-leaf 50 --min-sum-hessian-in-leaf 5", trees));
    check_same_files(public_path("mq2008/test.txt"), trees);
}
