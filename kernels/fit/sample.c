#include "kernels/fit/sample.h"

enum { TASK_WEIGHT = 1 << 15, FEATURE_WEIGHT = 16 }; // in keys

typedef struct weighted_run {
    const rb_group *group;
    rb_task *task;
    void *job;
} weighted_run;

static int64_t weight_before(const rb_group *group, int64_t feature) {
    return rb_group_offset(group, feature) + (feature - group->features.begin) * FEATURE_WEIGHT;
}

static int64_t first_feature_from(const rb_group *group, int64_t weight) {
    int64_t low = group->features.begin, high = group->features.end;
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

static void run_features(void *job, int64_t begin, int64_t end, int worker) {
    const weighted_run *run = job;
    run->task(run->job, first_feature_from(run->group, begin), first_feature_from(run->group, end),
              worker);
}

rowbin_status rb_for_features(rb_call *call, const rb_group *group, rb_task *task, void *job) {
    return rb_parallel(call, weight_before(group, group->features.end), TASK_WEIGHT, run_features,
                       &(weighted_run){group, task, job});
}
