#include "tests/c/support/random.h"

#include <math.h>

static uint64_t state;

void random_seed(uint64_t seed) { state = seed; }

uint64_t random_bits(void) {
    uint64_t bits = state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

int64_t random_between(int64_t low, int64_t high) {
    return low + (int64_t)(random_bits() % (uint64_t)(high - low + 1));
}

double random_unit(void) { return (double)(random_bits() >> 11) * 0x1p-53; }

double random_normal(void) {
    double radius = sqrt(-2 * log(1 - random_unit()));
    return radius * cos(2 * M_PI * random_unit());
}
