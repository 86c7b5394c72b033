// Finding the bins of a matrix and of CSR entries.
#include "kernels/transform/transform.h"

#include "kernels/device/launch.cuh"

namespace {

constexpr int MATRIX_THREADS = 512;
constexpr int PARTS = 256;      // that shared memory cuts a feature's bounds into
constexpr int ROWS_AT_ONCE = 8; // a lane's loads in flight, and a sector of a float32 column

template <class Number> constexpr bool IS_WIDE = sizeof(Number) == sizeof(double);

// Every lane of the warp must call it.
__device__ void add_to(int64_t *total, int64_t amount) {
    for (int distance = WARP / 2; distance > 0; distance /= 2) {
        amount += __shfl_down_sync(ALL_LANES, amount, distance);
    }
    if (lane_id() == 0 && amount != 0) {
        atomicAdd(reinterpret_cast<unsigned long long *>(total), amount);
    }
}

// Rows past the end read as the last.
template <class Number>
__device__ void load_rows(rb_vector column, int64_t first, Number (&values)[ROWS_AT_ONCE]) {
    if (column.dtype == (IS_WIDE<Number> ? RB_FLOAT64 : RB_FLOAT32) &&
        first + ROWS_AT_ONCE <= column.length) {
        const Number *from = static_cast<const Number *>(column.data) + first * column.stride;
#pragma unroll
        for (int i = 0; i < ROWS_AT_ONCE; i++) {
            values[i] = __ldg(from + i * column.stride);
        }
        return;
    }
#pragma unroll
    for (int i = 0; i < ROWS_AT_ONCE; i++) {
        values[i] =
            static_cast<Number>(rb_vector_real(column, rb_min(first + i, column.length - 1)));
    }
}

// The first part whose last bound is not below x. A lane's bounds lie a warp apart.
template <class Number> __device__ int find_part(const Number *lasts, Number x) {
    int at = 0;
#pragma unroll
    for (int step = PARTS / 2 * WARP; step >= WARP; step /= 2) {
        at += lasts[at + step - WARP] < x ? step : 0;
    }
    return static_cast<unsigned>(at) / WARP;
}

// A block bins up to 32 features of a range of rows. Each lane keeps to one feature and has that
// feature's bounds in a bank of shared memory to itself, so no search meets a conflict. With fewer
// features, the spare lanes take further rows. Beyond 256 bounds, a search ends in global memory.
template <class Number, class Out>
__global__ void __launch_bounds__(MATRIX_THREADS)
    bin_matrix(rb_bin_table table, rb_matrix x, Out *out, int64_t block_rows, rb_tally *tally) {
    extern __shared__ __align__(8) char shared[];
    const int groups = static_cast<int>(rb_ceil_div(x.columns, WARP));
    const int first_feature = blockIdx.x % groups * WARP;
    const int width = static_cast<int>(rb_min(x.columns - first_feature, WARP));
    const int feature = first_feature + lane_id() % width;
    const int warp = threadIdx.x / WARP, warps = MATRIX_THREADS / WARP;

    const rb_feature_rule rule = rb_rule_of(&table, feature);
    const Number *bounds = static_cast<const Number *>(table.bounds) + rule.first_bound;
    const int part = (rule.bound_count + PARTS - 1) / PARTS;
    Number *lasts = reinterpret_cast<Number *>(shared) + lane_id();
    for (int i = warp; i < PARTS - 1; i += warps) {
        lasts[i * WARP] = bounds[min((i + 1) * part, rule.bound_count) - 1];
    }
    __syncthreads();

    const int teams = WARP / width, team = lane_id() / width;
    const int64_t begin = blockIdx.x / groups * block_rows;
    const rb_vector column = rb_vector_slice(rb_matrix_column(x, feature), begin, block_rows);
    out += begin * x.columns + feature;
    int stored = 0;
    for (int64_t row = (warp * teams + team) * ROWS_AT_ONCE; team < teams && row < column.length;
         row += warps * teams * ROWS_AT_ONCE) {
        Number values[ROWS_AT_ONCE];
        int ranks[ROWS_AT_ONCE];
        load_rows(column, row, values);
#pragma unroll
        for (int i = 0; i < ROWS_AT_ONCE; i++) {
            ranks[i] = find_part(lasts, values[i]);
        }
        if (part > 1) {
#pragma unroll
            for (int i = 0; i < ROWS_AT_ONCE; i++) {
                int at = min(ranks[i] * part, rule.bound_count - part);
                ranks[i] = at + rb_rank_among(bounds, IS_WIDE<Number>, at, part, values[i]);
            }
        }
        const int count = static_cast<int>(rb_min(column.length - row, ROWS_AT_ONCE));
        Out *to = out + row * x.columns;
#pragma unroll
        for (int i = 0; i < ROWS_AT_ONCE; i++, to += x.columns) {
            int bin = rb_bin_at(&table, &rule, ranks[i], isnan(values[i]));
            if (i < count) {
                stored += bin != rule.omitted_bin;
                *to =
                    static_cast<Out>(sizeof(Out) == sizeof(rb_mark) ? rb_mark_of(&rule, bin) : bin);
            }
        }
    }
    add_to(&tally->gain, stored);
}

template <class Out>
rowbin_status launch_bin_matrix(rb_call *call, rb_bin_table table, rb_matrix x, void *out,
                                rb_tally *tally) {
    // Enough rows to repay loading the bounds, and else enough blocks to even out the last wave.
    const int64_t groups = rb_ceil_div(x.columns, WARP);
    const int64_t ranges = rb_ceil_div(16 * call->device->multiprocessors, groups);
    const int64_t block_rows = rb_round_up(rb_ceil_div(x.rows, ranges), 1024);
    Grid grid = {groups * rb_ceil_div(x.rows, block_rows), MATRIX_THREADS,
                 (PARTS - 1) * WARP * (table.is_wide ? sizeof(double) : sizeof(float))};
    return launch(call, table.is_wide ? bin_matrix<double, Out> : bin_matrix<float, Out>, grid,
                  table, x, static_cast<Out *>(out), block_rows, tally);
}

// Neighbouring entries have unrelated features, so each thread searches through the caches.
template <class Number>
__global__ void mark_entries(rb_bin_table table, rb_piece piece, rb_entries entries,
                             rb_tally *tally) {
    int gain = 0;
    for (int64_t i = grid_thread(); i < entries.count; i += grid_stride()) {
        const int64_t column = rb_index_once(piece.columns, i);
        const Number value = static_cast<Number>(rb_vector_real(piece.values, i));
        if (column < 0 || column >= table.features) {
            rb_fault_note(&tally->bad_entry, i);
            break;
        }
        const rb_feature_rule rule = rb_rule_of(&table, column);
        rb_mark mark = rb_mark_of(&rule, rb_find_bin(&table, IS_WIDE<Number>, &rule, value));
        entries.marks[i] = mark;
        gain += rb_gain_of(&rule, mark);
        entries.columns[i] = static_cast<int32_t>(column);
    }
    for (int64_t row = grid_thread(); row <= entries.rows; row += grid_stride()) {
        rb_copy_row_start(&piece, &entries, row);
    }
    add_to(&tally->gain, gain);
}

__global__ void check_order(rb_entries entries, rb_tally *tally) {
    int descents = 0, falls = 0;
    for (int64_t i = grid_thread(); i < entries.count; i += grid_stride()) {
        descents += rb_descends_at(&entries, i);
    }
    for (int64_t row = grid_thread(); row < entries.rows; row += grid_stride()) {
        descents -= rb_descends_into_row(&entries, row);
        falls += rb_row_ends_early(&entries, row);
    }
    add_to(&tally->descents, descents);
    add_to(&tally->falls, falls);
}

} // namespace

rowbin_status rb_bin_matrix(rb_call *call, rb_bin_table table, rb_matrix x, void *out, int bytes,
                            rb_tally *tally) {
    switch (bytes) {
    case 1: return launch_bin_matrix<uint8_t>(call, table, x, out, tally);
    case 2: return launch_bin_matrix<uint16_t>(call, table, x, out, tally);
    default: return launch_bin_matrix<rb_mark>(call, table, x, out, tally);
    }
}

rowbin_status rb_mark_entries(rb_call *call, rb_bin_table table, rb_piece piece, rb_entries entries,
                              rb_tally *tally) {
    // Several entries a thread, which keeps the atomic additions few.
    Grid grid = grid_for(call, rb_ceil_div(rb_max(entries.count, entries.rows), 16));
    RB_TRY(launch(call, table.is_wide ? mark_entries<double> : mark_entries<float>, grid, table,
                  piece, entries, tally));
    return launch(call, check_order, grid, entries, tally);
}
