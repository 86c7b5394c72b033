// The rowbin command, run as users run it.
#include <sys/stat.h>
#include <unistd.h>

#include "tests/c/support/files.h"

SUITE(command);

static const char RANKING[] = "0 qid:10 1:0.5 2:7 3:nan\n2 qid:10 1:1.5 2:7 3:nan\n"
                              "2 qid:10 2:7 3:nan\n1 qid:4 1:2.5 2:7 3:1\n3 qid:4 1:3.5 2:7\n";
static const char PLAIN[] = "0 1:1\n2 1:2\n1 1:3\n3 1:4\n";

static const char *digest_in(const char *report) {
    const char *key = strstr(report, "\"digest\": \"");
    CHECK(key, "%s", report);
    return formatted("%.16s", key + 11);
}

#define DIGEST(...) digest_in(run_rowbin(0, "stage --json " __VA_ARGS__))

Test(command, stage_reports_what_a_person_checks_first) {
    scratch_file("data", RANKING);
    const char *report = run_rowbin(0, "stage data");
    CHECK_HAS(report, "rows            5\n"
                      "queries         2, of 2 to 3 rows (median 2)\n"
                      "labels          0 (1 row), 1 (1), 2 (2), 3 (1)\n");
    CHECK_HAS(report, "constant        2: features 0, 2\nmostly missing  1: feature 3\n");
    CHECK_HAS(report, formatted("%zu bytes as text", strlen(RANKING)));
    CHECK_HAS(notes, formatted("using the %s build", api->backend));
    CHECK_TEXT(run_rowbin(0, "-q stage - <data"), report);
    CHECK_TEXT(notes, "");
    CHECK_HAS(run_rowbin(0, "stage data --json --layout=sparse --value-bits 16 --row-ptr-bits 64"),
              "\"layout\": \"sparse\",\n  \"value_bits\": 16,\n  \"row_ptr_bits\": 64,");
}

Test(command, the_digest_follows_the_data_alone) {
    scratch_file("clean.csv", "y,a,b\n1,2.5,red\n0,4,blue\n1,7,red\n");
    scratch_file("saved.csv", "1;2,5;red\r\n\r\n0;4;blue\r\n1;7;red");
    scratch_file("other.csv", "y,a,b\n1,2.5,red\n0,4,blue\n0,7,red\n");
    scratch_file("moved.csv", "b,y,a\nred,1,2.5\nblue,0,4\nred,1,7\n");
    const char *clean = DIGEST("clean.csv");
    CHECK_TEXT(DIGEST("saved.csv --backend cpu --threads 1"), clean);
    CHECK_TEXT(DIGEST("moved.csv --like clean.csv"), clean);
    CHECK(strcmp(DIGEST("other.csv"), clean) != 0);
    CHECK(strcmp(DIGEST("clean.csv --min-data-in-bin 1"), clean) != 0);
}

Test(command, top_prints_each_query_s_best_row) {
    scratch_file("data", RANKING);
    CHECK_TEXT(run_rowbin(0, "top data"), "query\trow\tlabel\n10\t1\t2\n4\t4\t3\n");
    const char *scores[] = {"0.1\n0.1000000001\n-inf\n-2.5\n-3\n",
                            "Run 2\r\n\r\nscore\r\n0,1\r\n0,1000000001\r\n0\r\n-2,5\r\n-3",
                            ",0\n0,0.1\n1,0.1000000001\n2,0\n3,-2.5\n4,-3\n",
                            "0.1,\n0.1000000001,\n0,\n-2.5,\n-3,\n",
                            "score,\n0.1,\n0.1000000001,\n-7.5,\n-2.5,\n-3,\n"};
    for (int i = 0; i < COUNT(scores); i++) {
        scratch_file("scores", scores[i]);
        CHECK_TEXT(run_rowbin(0, "top data --scores scores"),
                   "query\trow\tlabel\tscore\n10\t1\t2\t0.1000000001\n4\t3\t1\t-2.5\n");
    }
    const char *bad[][2] = {
        {"1\n2\nnan\n4\n5\n", "scores, line 3: the score is \"nan\""},
        {"1\n\n3\n4\n5\n", "scores, line 2: the lines of numbers come to 4"},
        {"score\n\n2\n3\n4\n5\n", "scores, line 2: the lines of numbers come to 4"},
        {"0,5\n1,7\n2,1\n3,2\n4,9\n", "line 1: \"0,5\" is not one number"}};
    for (int i = 0; i < COUNT(bad); i++) {
        scratch_file("scores", bad[i][0]);
        CHECK_TEXT(run_rowbin(1, "top data --scores scores"), "");
        CHECK_HAS(notes, bad[i][1]);
    }
}

Test(command, side_files_are_picked_up_and_reported) {
    scratch_file("inline", "0:0.5 qid:1 1:1\n2:1 qid:1 1:2\n1:1.5 qid:1 1:3\n3:2 qid:2 1:4\n");
    scratch_file("data", PLAIN);
    scratch_file("data.group", "3\r\n1\r\n\r\n");
    scratch_file("data.weight", "weight\n0,5\n1\n1,5\n2");
    const char *wanted = DIGEST("inline");
    CHECK_TEXT(DIGEST("data"), wanted);
    CHECK_HAS(notes, "the queries come from data.group");
    CHECK_HAS(notes, "the weights come from data.weight");
    CHECK_TEXT(DIGEST("- --query-file data.group --weight-file data.weight <data"), wanted);
    scratch_file("inline.query", "4\n");
    CHECK_TEXT(DIGEST("inline"), wanted);
    CHECK_HAS(notes, "inline.query is not read");
    scratch_file("data.position", "1\n2\n3\n1\n");
    CHECK_TEXT(DIGEST("data"), wanted);
    CHECK_HAS(notes, "positions are not supported, so data.position is not read");
    scratch_file("data.init", "0.5,1\n2,2\n1,1.5\n0,0\n");
    CHECK_HAS(run_rowbin(0, "stage data"), "init scores     2 a row");
    scratch_file("data.query", "3\n0\n1\n");
    CHECK_TEXT(run_rowbin(0, "top data"), "query\trow\tlabel\n0\t1\t2\n1\t-1\t\n2\t3\t3\n");
    CHECK_HAS(notes, "data.group is not read");
}

Test(command, a_bad_side_file_is_named) {
    const char *cases[][3] = {
        {"query", "3\n2\n", "side: the query sizes add up to 5, but the data has 4 rows"},
        {"query", "7\n7\n8\n8\n", "not an id per row"},
        {"query", "5\n-1\n", "side, line 2: \"-1\" is not a query's size"},
        {"weight", "1\n2\ninf\n1\n", "side, line 3: the weight is \"inf\""},
        {"weight", "x\n2\n3\n1\n", "side, line 1: the lines of numbers come to 3"},
        {"init", "1\t2\n3\t\n5\t6\n7\t8\n", "side, line 2: "},
    };
    scratch_file("data", PLAIN);
    for (int i = 0; i < COUNT(cases); i++) {
        scratch_file("side", cases[i][1]);
        run_rowbin(1, "stage data --%s-file side", cases[i][0]);
        CHECK_HAS(notes, cases[i][2]);
    }
}

Test(command, names_stay_text) {
    scratch_file("data", "y,q,\"a\x1B[0m\"\"\\\"\n1,=1+1,5\n0,\"t\tb\",5\n2,-3,5\n");
    CHECK_HAS(run_rowbin(0, "stage data --query q --json"), "[\"a\\u001b[0m\\\"\\\\\"]");
    CHECK(!strchr(run_rowbin(0, "stage data --query q"), '\x1B'));
    CHECK_TEXT(run_rowbin(0, "top data --query q"),
               "query\trow\tlabel\n'=1+1\t0\t1\nt\\tb\t1\t0\n-3\t2\t2\n");
    run_rowbin(1, "stage 'no\x1B[2Jsuch'");
    CHECK_HAS(notes, "no\\u001b[2Jsuch: No such file");
}

Test(command, a_failed_save_leaves_the_old_file_whole) {
    scratch_file("data", RANKING);
    const char *old = scratch_file("out", "old");
    int status;
    CHECK(chmod(old, 0600) == 0);
    CHECK_HAS(
        run_command(formatted("ulimit -f 1; GCOV_PREFIX=/dev/null '%s' stage '%s' -o '%s' 2>&1",
                              built("bin/rowbin"), scratch_path("data"), old),
                    &status),
        "out: File too large");
    CHECK(status == 1);
    CHECK_TEXT(run_command(formatted("cd '%s'; ls; cat out", scratch_path("")), &status),
               "data\nout\nold");
    const char *digest = DIGEST("data -o out");
    CHECK_HAS(run_command(formatted("tail -c +9 '%s'", old), &status), digest);
    struct stat about;
    CHECK(stat(old, &about) == 0 && (about.st_mode & 0777) == 0600);
    run_rowbin(1, "stage data -o ./data");
    CHECK_HAS(notes, "would replace data");
    run_rowbin(1, "stage data -o .");
    CHECK_HAS(notes, "not a plain file");
    run_rowbin(1, "stage data >/dev/full");
    CHECK_HAS(notes, "No space left");
}

Test(command, output_goes_through_links_and_takes_any_name) {
    scratch_file("data", PLAIN);
    CHECK(mkdir(scratch_path("folder"), 0700) == 0);
    CHECK(symlink("folder/hop", scratch_path("link")) == 0);
    CHECK(symlink("target", scratch_path("folder/hop")) == 0);
    run_rowbin(0, "stage data -o link");
    struct stat about;
    CHECK(lstat(scratch_path("link"), &about) == 0 && S_ISLNK(about.st_mode));
    CHECK(lstat(scratch_path("folder/target"), &about) == 0 && about.st_size > 0);
    run_rowbin(0, "stage data -o %0255d", 7);
    CHECK(stat(scratch_path(formatted("%0255d", 7)), &about) == 0 && about.st_size > 0);
    CHECK(symlink("loop", scratch_path("loop")) == 0);
    run_rowbin(1, "stage data -o loop");
    CHECK_HAS(notes, "symbolic links");
}

Test(command, features_with_no_entries_are_counted) {
    scratch_file("data", "1 1:1 5:2 999:nan\n0 5:2 999:nan\n");
    CHECK_HAS(run_rowbin(0, "stage data"),
              "constant        998: features 0, 2, 3, 4, 5, 6, 7, 8, ...\n"
              "mostly missing  1: feature 999\n");
    CHECK_HAS(run_rowbin(0, "stage data --absent missing"),
              "constant        1: feature 5\nmostly missing  998: features 0, 2, 3, 4, 6,");
}

Test(command, options_stand_anywhere_and_in_every_form) {
    scratch_file("-data", "7,8\n1,5\n0,6\n");
    const char *forms[] = {
        "--json stage --header -- -data", "stage ./-data -q --header=yes --json",
        "stage --json --header --missing -999 --seed=18446744073709551615 ./-data"};
    for (int i = 0; i < COUNT(forms); i++) {
        CHECK_HAS(run_rowbin(0, "%s", forms[i]), "\"rows\": 2,");
    }
    CHECK_HAS(run_rowbin(0, "stage ./-data --no-header --no-labels --json"),
              "3,\n  \"features\": 2,");
}

Test(command, bad_usage_exits_with_2) {
    const char *cases[][2] = {
        {"", "Usage:"},
        {"stag data", "no command \"stag\""},
        {"stage", "needs a file"},
        {"stage a b", "\"b\" is one file too many"},
        {"stage a --max_bin 3", "no option \"--max_bin\""},
        {"stage a --max-bin 1", "from 2 to 65536"},
        {"stage a -x", "no option \"-x\""},
        {"stage a --json=1", "takes no value"},
        {"stage a -o b --output c", "given twice"},
        {"stage a --seed -1", "from 0 to 18446744073709551615"},
        {"stage a --label", "--label needs a value"},
        {"stage a --ignore x --ignore y", "given twice"},
        {"stage a --separator :", "comma|tab|semicolon|pipe|space"},
        {"stage a --backend gpu", "auto|cuda|cpu"},
        {"stage - --like -", "only one file"},
        {"stage a --like b.safetensors", "text file"},
        {"top a -o b", "top takes no --output"},
        {"backends --seed 1", "reads no file"},
    };
    for (int i = 0; i < COUNT(cases); i++) {
        CHECK_TEXT(run_rowbin(2, "%s", cases[i][0]), "");
        CHECK_HAS(notes, cases[i][1]);
    }
    CHECK_HAS(run_rowbin(0, "stage --help"), "--min-data-in-bin N");
    CHECK_HAS(run_rowbin(0, "--version"), "rowbin " ROWBIN_RELEASE);
}

Test(command, backends_gives_each_build_s_verdict) {
    CHECK_HAS(run_rowbin(0, "backends"), formatted("%-5s chosen: ", api->backend));
    const char *json = run_rowbin(0, "backends --json");
    CHECK_HAS(json, "{\"name\": \"cuda\", \"path\": \"/");
    CHECK_HAS(json, "librowbin_cpu.so\", \"usable\": true");
    setenv("ROWBIN_PLUGIN_DIR", scratch_path(""), true);
    CHECK_HAS(run_rowbin(1, "backends"), "cpu   not usable: ");
}

Test(command, the_bundled_sample_stages) {
    const char *report = run_rowbin(0, "stage --json '%s'", built("examples/ranking_sample.txt"));
    CHECK_HAS(report, "\"rows\": 279,\n  \"features\": 11,");
    CHECK_HAS(report, "\"queries\": 12,");
}

Test(command, public_files_have_their_published_counts) {
    const char *cases[][3] = {
        {"lambdarank/rank.train",
         "3005,\n  \"features\": 301,\n  \"entries\": 284736,\n  \"queries\": 201,"},
        {"lambdarank/rank.test", "\"rows\": 768,", "\"queries\": 50,"},
        {"mq2008/test.txt", "2874,\n  \"features\": 47,", "\"queries\": 156,"},
        {"trec_news/trec_news_2018.train", "\"rows\": 782,", "\"queries\": 45,"},
        {"agaricus/agaricus.txt.train", "6513,\n  \"features\": 127,\n  \"entries\": 143286,"},
        {"sms_tfidf/sms.svm", "5574,\n  \"features\": 8713,\n  \"entries\": 74169,"},
        {"binary/binary.train", "\"features\": 28,", "\"weights\": true"},
        {"regression/regression.test", "\"features\": 28,", "\"init_score_classes\": 1,"},
        {"penguins/penguins.csv", "\"rows\": 344,", "[\"Adelie\", \"Chinstrap\", \"Gentoo\"]"},
        {"sklearn_svmlight/svmlight_classification.txt", "\"rows\": 6,"},
        {"sklearn_svmlight/svmlight_invalid_order.txt", "\"entries\": 3,"},
        {"sklearn_svmlight/svmlight_invalid.txt", NULL, "line 1: the label \"python\""},
        {"sklearn_svmlight/svmlight_multilabel.txt", NULL, "line 2: the label \"1,0\""},
    };
    for (int i = 0; i < COUNT(cases); i++) {
        const char *path = remember(realpath(public_data(cases[i][0]), NULL), free);
        const char *report = run_rowbin(cases[i][1] ? 0 : 1, "stage --json '%s'", path);
        for (int part = 1; part < 3; part++) {
            CHECK_HAS(cases[i][1] ? report : notes, cases[i][part] ? cases[i][part] : "");
        }
    }
}
