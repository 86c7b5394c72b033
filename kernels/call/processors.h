// How many CPUs this process may use.
#pragma once

// Those in the affinity mask, or fewer under a CPU quota.
int rb_usable_cpus(void);

// The tightest quota, rounded up, over the control groups that the file `membership` lists and
// their parents, all below `mount`. INT_MAX if there is none.
int rb_quota_cpus(const char *membership, const char *mount);
