#include "kernels/names/census.h"

#include "kernels/names/characters.h"

static int32_t text_ticket(int64_t i) { return (int32_t)(2 * i); }
static int32_t number_ticket(int64_t i) { return (int32_t)(2 * i + 1); }

rowbin_status rb_count_text(rb_census *census, rb_span text, int32_t *ticket, rowbin_error *error) {
    int64_t i;
    RB_TRY(rb_dictionary_add(&census->texts, text, &i, error));
    *ticket = text_ticket(i);
    return ROWBIN_OK;
}

rowbin_status rb_count_number(rb_census *census, rb_number number, int32_t *ticket,
                              rowbin_error *error) {
    int64_t i;
    RB_TRY(rb_dictionary_add(&census->numbers, RB_BYTES_OF(number), &i, error));
    *ticket = number_ticket(i);
    return ROWBIN_OK;
}

static rb_number number_at(const rb_census *census, int64_t i) {
    rb_number number;
    memcpy(&number, rb_dictionary_name(&census->numbers, i).begin, sizeof number);
    return number;
}

static rb_digits name_of_number(const rb_census *census, int64_t i) {
    const rb_number number = number_at(census, i);
    return census->has_non_bool ? rb_spell(number, !census->has_float64)
           : number.value != 0  ? (rb_digits){"True"}
                                : (rb_digits){"False"};
}

typedef struct sorting {
    const rb_census *census;
    rb_watch *watch;
} sorting;

// In both, a sort that is to stop finds all equal.
static int by_value(const void *first, const void *second, void *job) {
    const sorting *sorting = job;
    if (rb_is_stopped(sorting->watch)) {
        return 0;
    }
    const rb_number a = number_at(sorting->census, *(const int32_t *)first);
    const rb_number b = number_at(sorting->census, *(const int32_t *)second);
    return a.value != b.value ? (a.value > b.value) - (a.value < b.value)
                              : (a.rest > b.rest) - (a.rest < b.rest);
}

static int by_code_point(const void *first, const void *second, void *job) {
    const sorting *sorting = job;
    const rb_dictionary *texts = &sorting->census->texts;
    return rb_is_stopped(sorting->watch)
               ? 0
               : rb_compare_spans(rb_dictionary_name(texts, *(const int32_t *)first),
                                  rb_dictionary_name(texts, *(const int32_t *)second));
}

static bool all_are_ids(const rb_census *census) {
    for (int64_t i = 0; i < census->numbers.count; i++) {
        if (!rb_is_id(number_at(census, i).value)) {
            return false;
        }
    }
    return true;
}

static rowbin_status close_numbers(rb_census *census, bool may_be_ids, rb_name_list *names,
                                   rb_watch *watch, rowbin_error *error) {
    const int64_t count = census->numbers.count;
    int32_t *categories = census->categories.items, *order = census->order.items;
    if (may_be_ids && all_are_ids(census)) {
        for (int64_t i = 0; i < count; i++) {
            categories[number_ticket(i)] = (int32_t)number_at(census, i).value;
        }
        return ROWBIN_OK;
    }
    for (int32_t i = 0; i < count; i++) {
        order[i] = i;
    }
    qsort_r(order, count, sizeof *order, by_value, &(sorting){census, watch});
    for (int32_t category = 0; category < count; category++) {
        RB_TRY(rb_watch_status(watch));
        const rb_digits name = name_of_number(census, order[category]);
        RB_TRY(rb_name_list_add(names, rb_span_of(name.text), error));
        categories[number_ticket(order[category])] = category;
    }
    return ROWBIN_OK;
}

static bool is_better_name(rb_span a, rb_span b) {
    return rb_span_length(a) != rb_span_length(b) ? rb_span_length(a) < rb_span_length(b)
                                                  : rb_compare_spans(a, b) < 0;
}

// Leaves each text's group in `categories`, and the text that names each group in `order`.
static rowbin_status group_texts(rb_census *census, rb_watch *watch, rowbin_error *error) {
    int32_t *best = census->order.items;
    for (int32_t i = 0; i < census->texts.count; i++) {
        const rb_span text = rb_dictionary_name(&census->texts, i);
        int64_t known = census->composed.count, group;
        RB_TRY(rb_watch_status(watch));
        RB_RESIZE(census->room, rb_span_length(text), error);
        const rb_span key = {census->room.items, rb_compose(text, census->room.items)};
        RB_TRY(rb_dictionary_add(&census->composed, key, &group, error));
        if (group == known ||
            is_better_name(text, rb_dictionary_name(&census->texts, best[group]))) {
            best[group] = i;
        }
        census->categories.items[text_ticket(i)] = (int32_t)group;
    }
    return ROWBIN_OK;
}

static rowbin_status close_texts(rb_census *census, rb_name_list *names, rb_watch *watch,
                                 rowbin_error *error) {
    int32_t *categories = census->categories.items, *order = census->order.items;
    for (int64_t i = 0; i < census->numbers.count; i++) { // each becomes the text that spells it
        const rb_digits name = name_of_number(census, i);
        RB_TRY(rb_watch_status(watch));
        RB_TRY(rb_count_text(census, rb_span_of(name.text), &categories[number_ticket(i)], error));
    }
    RB_TRY(group_texts(census, watch, error));
    const int64_t groups = census->composed.count;
    int32_t *of_group = order + groups;
    qsort_r(order, groups, sizeof *order, by_code_point, &(sorting){census, watch});
    for (int32_t category = 0; category < groups; category++) {
        RB_TRY(rb_watch_status(watch));
        RB_TRY(rb_name_list_add(names, rb_dictionary_name(&census->texts, order[category]), error));
        of_group[categories[text_ticket(order[category])]] = category;
    }
    for (int64_t i = 0; i < census->texts.count; i++) {
        categories[text_ticket(i)] = of_group[categories[text_ticket(i)]];
    }
    for (int64_t i = 0; i < census->numbers.count; i++) {
        categories[number_ticket(i)] = categories[categories[number_ticket(i)]];
    }
    return ROWBIN_OK;
}

rowbin_status rb_close_census(rb_census *census, bool may_be_ids, rb_name_list *names,
                              rb_watch *watch, rowbin_error *error) {
    const int64_t values = census->texts.count + census->numbers.count;
    RB_RESIZE(census->categories, 2 * values, error);
    RB_RESIZE(census->order, 2 * values, error);
    return census->texts.count > 0 ? close_texts(census, names, watch, error)
                                   : close_numbers(census, may_be_ids, names, watch, error);
}

void rb_census_free(rb_census *census) {
    rb_dictionary_free(&census->texts);
    rb_dictionary_free(&census->numbers);
    rb_dictionary_free(&census->composed);
    free(census->categories.items);
    free(census->order.items);
    free(census->room.items);
}
