#include "host/files/dataset.h"

void rb_dataset_free(rb_dataset *dataset) {
    free(dataset->row_ptr.items);
    free(dataset->columns.items);
    free(dataset->narrow_values.items);
    free(dataset->values.items);
    free(dataset->labels.items);
    free(dataset->weights.items);
    free(dataset->query_starts.items);
    rb_dictionary_free(&dataset->query_ids);
    free(dataset->init_scores.items);
    free(dataset->categorical.items);
    rb_name_list_free(&dataset->column_names);
    rb_name_list_free(&dataset->category_names);
    rb_name_list_free(&dataset->class_names);
    free(dataset->first_category.items);
    *dataset = (rb_dataset){0};
}
