#include "kernels/fit/sample.h"

enum { TASK_WEIGHT = 1 << 15, RUN_WEIGHT = 16 }; // in keys

typedef struct weighted_task {
    const rb_group *group;
    rb_task *task;
    void *job;
} weighted_task;

static int64_t weight_before(const rb_group *group, int64_t run) {
    return rb_group_offset(group, run) + (run - group->runs.begin) * RUN_WEIGHT;
}

static int64_t first_run_from(const rb_group *group, int64_t weight) {
    int64_t low = group->runs.begin, high = group->runs.end;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (weight_before(group, middle) < weight) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static void do_runs(void *job, int64_t begin, int64_t end, int worker) {
    const weighted_task *weighted = job;
    weighted->task(weighted->job, first_run_from(weighted->group, begin),
                   first_run_from(weighted->group, end), worker);
}

rowbin_status rb_for_runs(rb_call *call, const rb_group *group, rb_task *task, void *job) {
    return rb_parallel(call, weight_before(group, group->runs.end), TASK_WEIGHT, do_runs,
                       &(weighted_task){group, task, job});
}
