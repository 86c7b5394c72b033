#include "host/cli/report.h"

#include "host/cli/command.h"

static rb_feature_list categorical_features(const rowbin_binner_info *binner) {
    rb_feature_list list = {0};
    for (int64_t f = 0; f < binner->features; f++) {
        if (binner->is_categorical[f]) {
            rb_list_features(&list, f, f + 1);
        }
    }
    return list;
}

static int64_t init_score_classes(const rb_dataset *dataset) {
    return dataset->init_scores.count / dataset->rows;
}

static void print_name(rowbin_strings names, int64_t i) {
    fputs(RB_SHOWN(rb_string_at(names, i)), stdout);
}

static void print_features(const char *title, rb_feature_list list, rowbin_strings names) {
    if (list.count == 0) {
        return;
    }
    printf("%-16s%" PRId64 ":", title, list.count);
    for (int64_t i = 0; i < rb_min(list.count, RB_LISTED_FEATURES); i++) {
        fputs(i ? ", " : " ", stdout);
        if (names.count > 0) {
            print_name(names, list.first[i]);
        } else {
            printf("%s%d", i ? "" : list.count > 1 ? "features " : "feature ", list.first[i]);
        }
    }
    puts(list.count > RB_LISTED_FEATURES ? ", ..." : "");
}

static void print_labels(const report *report) {
    const rb_summary *summary = &report->summary;
    rowbin_strings classes = report->binner.names->classes;
    printf("labels          ");
    for (int i = 0; i < summary->distinct_labels; i++) {
        fputs(i ? ", " : "", stdout);
        if (classes.count > 0) {
            print_name(classes, (int64_t)summary->labels[i].label);
        } else {
            print_number(summary->labels[i].label, true);
        }
        printf(" (%" PRId64 "%s)", summary->labels[i].rows,
               i                              ? ""
               : summary->labels[i].rows == 1 ? " row"
                                              : " rows");
    }
    if (report->dataset->labels.count == 0) {
        printf("none");
    } else if (summary->distinct_labels == 0 && classes.count > 0) {
        printf("%" PRId64 " classes", classes.count);
    } else if (summary->distinct_labels == 0) {
        printf("%g to %g, mean %g", summary->least_label, summary->greatest_label,
               summary->mean_label);
    }
    putchar('\n');
}

static void print_bytes(int64_t bytes) {
    static const char *const units[] = {"bytes", "kB", "MB", "GB", "TB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 1000 && unit + 1 < RB_COUNT(units); unit++) {
        amount /= 1000;
    }
    printf("%.*f %s", unit > 0, amount, units[unit]);
}

void print_report(const report *report) {
    const rb_dataset *dataset = report->dataset;
    const rb_summary *summary = &report->summary;
    const rowbin_row_wise_data *bins = &report->bins;
    rowbin_strings names = report->binner.names->columns;
    printf("rows            %" PRId64 "%s\n", dataset->rows,
           dataset->weights.count ? ", with weights" : "");
    if (rb_dataset_queries(dataset) > 0) {
        printf("queries         %" PRId64 ", of %" PRId64 " to %" PRId64 " rows (median %" PRId64
               ")\n",
               rb_dataset_queries(dataset), summary->smallest_query, summary->largest_query,
               summary->median_query);
    }
    print_labels(report);
    if (init_score_classes(dataset) > 0) {
        printf("init scores     %" PRId64 " a row\n", init_score_classes(dataset));
    }
    printf("features        %" PRId64 ", with %" PRId64 " bins in all\n", bins->features,
           bins->slots);
    print_features("categorical", categorical_features(&report->binner), names);
    print_features("constant", summary->constant, names);
    print_features("mostly missing", summary->mostly_missing, names);
    printf("layout          %s: %" PRId64 " values of %d bits",
           bins->is_sparse ? "sparse" : "dense", bins->value_count, bins->value_bits);
    if (bins->is_sparse) {
        printf(", row pointers of %d bits", bins->row_ptr_bits);
    }
    printf("\nsize            ");
    print_bytes(dataset->file_bytes);
    printf(" as text, ");
    print_bytes(report->staged_bytes);
    printf(" staged\ndigest          %s\n", report->digests.data);
}

static void print_json_count(const char *key, int64_t count) {
    printf("  \"%s\": %" PRId64 ",\n", key, count);
}

static void print_json_names(const char *key, rowbin_strings names) {
    printf("  \"%s\": [", key);
    for (int64_t i = 0; i < names.count; i++) {
        fputs(i ? ", " : "", stdout);
        rb_print_json(stdout, rb_string_at(names, i));
    }
    puts("],");
}

static void print_json_labels(const report *report) {
    const rb_summary *summary = &report->summary;
    if (report->dataset->labels.count == 0) {
        puts("  \"labels\": null,");
        return;
    }
    printf("  \"labels\": {\"min\": ");
    print_number(summary->least_label, true);
    printf(", \"mean\": ");
    print_number(summary->mean_label, false);
    printf(", \"max\": ");
    print_number(summary->greatest_label, true);
    puts("},");
}

void print_json_report(const report *report) {
    const rb_dataset *dataset = report->dataset;
    const rb_summary *summary = &report->summary;
    puts("{");
    print_json_count("rows", dataset->rows);
    print_json_count("features", dataset->features);
    print_json_count("entries", dataset->values.count + dataset->narrow_values.count);
    print_json_count("queries", rb_dataset_queries(dataset));
    printf("  \"query_sizes\": {\"min\": %" PRId64 ", \"median\": %" PRId64 ", \"max\": %" PRId64
           "},\n",
           summary->smallest_query, summary->median_query, summary->largest_query);
    print_json_labels(report);
    printf("  \"weights\": %s,\n", dataset->weights.count ? "true" : "false");
    print_json_count("init_score_classes", init_score_classes(dataset));
    print_json_names("class_names", report->binner.names->classes);
    print_json_names("column_names", report->binner.names->columns);
    print_json_count("categorical_features", categorical_features(&report->binner).count);
    print_json_count("constant_features", summary->constant.count);
    print_json_count("mostly_missing_features", summary->mostly_missing.count);
    print_json_count("slots", report->bins.slots);
    print_json_count("stored", report->bins.value_count);
    printf("  \"layout\": \"%s\",\n", report->bins.is_sparse ? "sparse" : "dense");
    print_json_count("value_bits", report->bins.value_bits);
    print_json_count("row_ptr_bits", report->bins.row_ptr_bits);
    print_json_count("text_bytes", dataset->file_bytes);
    print_json_count("staged_bytes", report->staged_bytes);
    printf("  \"digest\": \"%s\"\n}\n", report->digests.data);
}
