// Seeded random numbers (SplitMix64). Each test is a process, so each starts from the same state.
#pragma once

#include <stdint.h>

void random_seed(uint64_t seed);
uint64_t random_bits(void);
int64_t random_between(int64_t low, int64_t high); // inclusive
double random_unit(void);                          // from 0 up to 1
double random_normal(void);

#define RANDOM_OF(array) ((array)[random_between(0, sizeof(array) / sizeof((array)[0]) - 1)])
