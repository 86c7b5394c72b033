// Prints the made-up LETOR file that `make run` stages. It uses whole numbers alone, so it is the
// same everywhere.
#include <stdint.h>
#include <stdio.h>

enum { QUERIES = 12, FEATURES = 10, TELLING_FEATURES = 4 };

static int random_below(int limit) {
    static uint64_t state = 2026;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (int)((state >> 33) % limit);
}

// The grade, from 0 to 4, follows the first features. The later a feature, the sparser it is.
static void print_document(int query, int document) {
    int thousandths[FEATURES], merit = random_below(600);
    for (int f = 0; f < FEATURES; f++) {
        thousandths[f] = random_below(FEATURES + 2) >= f ? random_below(1000) : 0;
        merit += f < TELLING_FEATURES ? thousandths[f] : 0;
    }
    int grade = (merit - 1400) / 450;
    printf("%d qid:%d", grade < 0 ? 0 : grade > 4 ? 4 : grade, query);
    for (int f = 0; f < FEATURES; f++) {
        if (thousandths[f] > 0) {
            printf(" %d:0.%03d", f + 1, thousandths[f]);
        }
    }
    printf(" # document %d\n", document);
}

int main(void) {
    for (int query = 1, document = 0; query <= QUERIES; query++) {
        for (int left = 8 + random_below(40); left > 0; left--) {
            print_document(100 + query, document++);
        }
    }
    return fflush(stdout) != 0;
}
