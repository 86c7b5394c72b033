// The functions behind the table's slots. abi/rowbin.h documents them.
#pragma once

#include "rowbin.h"

rowbin_status rb_probe(int32_t device, rowbin_error *error);
rowbin_status rb_context_create(const rowbin_context_options *options, rowbin_context **context,
                                rowbin_error *error);
void rb_context_destroy(rowbin_context *context);
rowbin_status rb_context_get_info(const rowbin_context *context, rowbin_context_info *info,
                                  rowbin_error *error);

rowbin_status rb_locate(const void *address, rowbin_device *device, rowbin_error *error);
rowbin_status rb_allocate(const rowbin_context *context, const rowbin_dtype *dtype, int32_t ndim,
                          const int64_t *shape, rowbin_export **array, rowbin_error *error);
rowbin_status rb_copy_slot(const rowbin_context *context, void *to, const void *from,
                           uint64_t bytes, void *stream, rowbin_error *error);
rowbin_status rb_synchronize_slot(const rowbin_context *context, void *stream, rowbin_error *error);

rowbin_status rb_metadata_create(const rowbin_context *context, rowbin_metadata **metadata,
                                 rowbin_error *error);
void rb_metadata_destroy(rowbin_metadata *metadata);
rowbin_status rb_metadata_init(rowbin_metadata *metadata, const rowbin_metadata_fields *fields,
                               void *stream, rowbin_error *error);
rowbin_status rb_metadata_set_label(rowbin_metadata *metadata, const rowbin_array *label,
                                    uint32_t flags, void *stream, rowbin_error *error);
rowbin_status rb_metadata_set_weights(rowbin_metadata *metadata, const rowbin_array *weight,
                                      uint32_t flags, void *stream, rowbin_error *error);
rowbin_status rb_metadata_set_query(rowbin_metadata *metadata, const rowbin_array *queries,
                                    int32_t query_form, const rowbin_array *query_weight,
                                    uint32_t flags, void *stream, rowbin_error *error);
rowbin_status rb_metadata_set_init_score(rowbin_metadata *metadata, const rowbin_array *init_score,
                                         uint32_t flags, void *stream, rowbin_error *error);
rowbin_status rb_metadata_get(const rowbin_metadata *metadata, int32_t field, rowbin_export **array,
                              rowbin_error *error);
rowbin_status rb_metadata_get_info(const rowbin_metadata *metadata, rowbin_metadata_info *info,
                                   rowbin_error *error);
rowbin_status rb_metadata_get_state(const rowbin_metadata *metadata, rowbin_state **state,
                                    rowbin_error *error);
rowbin_status rb_metadata_from_state(const rowbin_context *context,
                                     const rowbin_named_array *arrays, int64_t count, void *stream,
                                     rowbin_metadata **metadata, rowbin_error *error);

rowbin_status rb_binner_fit(const rowbin_context *context, const rowbin_features *features,
                            const rowbin_fit_options *options, void *stream, rowbin_binner **binner,
                            rowbin_error *error);
rowbin_status rb_binner_sample_rows(int64_t total_rows, const rowbin_fit_options *options,
                                    int32_t *rows, int64_t *count, rowbin_error *error);
rowbin_status rb_binner_from_edges(const rowbin_edges *edges, rowbin_binner **binner,
                                   rowbin_error *error);
void rb_binner_destroy(rowbin_binner *binner);
rowbin_status rb_binner_get_info(const rowbin_binner *binner, rowbin_binner_info *info,
                                 rowbin_error *error);
rowbin_status rb_binner_get_state(const rowbin_binner *binner, rowbin_state **state,
                                  rowbin_error *error);
rowbin_status rb_binner_from_state(const rowbin_named_array *arrays, int64_t count,
                                   rowbin_binner **binner, rowbin_error *error);
rowbin_status rb_binner_transform(const rowbin_binner *binner, const rowbin_context *context,
                                  const rowbin_features *features,
                                  const rowbin_transform_options *options, void *stream,
                                  rowbin_bins **bins, rowbin_error *error);

rowbin_status rb_bins_import(const rowbin_context *context, const rowbin_row_wise_arrays *arrays,
                             void *stream, rowbin_bins **bins, rowbin_error *error);
rowbin_status rb_bins_borrow(const rowbin_context *context, const rowbin_row_wise_arrays *arrays,
                             rowbin_bins **bins, rowbin_error *error);
void rb_bins_destroy(rowbin_bins *bins);
rowbin_status rb_bins_get_row_wise_data(const rowbin_bins *bins, rowbin_row_wise_data *data,
                                        rowbin_error *error);
rowbin_status rb_bins_get_state(const rowbin_bins *bins, rowbin_state **state, rowbin_error *error);
rowbin_status rb_bins_from_state(const rowbin_context *context, const rowbin_named_array *arrays,
                                 int64_t count, void *stream, rowbin_bins **bins,
                                 rowbin_error *error);
rowbin_status rb_bins_take(const rowbin_bins *bins, const rowbin_array *rows, void *stream,
                           rowbin_bins **taken, rowbin_error *error);
rowbin_status rb_bins_lookup(const rowbin_bins *bins, const rowbin_lookup_args *args, void *stream,
                             rowbin_error *error);
rowbin_status rb_bins_to_dense(const rowbin_bins *bins, const rowbin_array *out, void *stream,
                               rowbin_error *error);
rowbin_status rb_bins_histogram(const rowbin_bins *bins, const rowbin_histogram_args *args,
                                void *stream, rowbin_error *error);
rowbin_status rb_histogram_bound(const rowbin_context *context, const rowbin_array *values,
                                 const rowbin_array *out, uint32_t flags, void *stream,
                                 rowbin_error *error);
rowbin_status rb_bins_histogram_scratch_bytes(const rowbin_bins *bins,
                                              const rowbin_histogram_args *args, uint64_t *bytes,
                                              rowbin_error *error);

rowbin_status rb_fill_is_max(const rowbin_context *context, const rowbin_array *out, int64_t index,
                             const rowbin_array *index_array, uint32_t flags, void *stream,
                             rowbin_error *error);
rowbin_status rb_is_max(const rowbin_context *context, const rowbin_is_max_args *args, void *stream,
                        rowbin_error *error);
rowbin_status rb_is_max_scratch_bytes(const rowbin_context *context, const rowbin_is_max_args *args,
                                      uint64_t *bytes, rowbin_error *error);
