#include "table/statistics/sketch.h"

#include <math.h>

enum { TOP_RANK = 64 - SKETCH_BITS + 1 };

_Static_assert(SKETCH_EXACT * sizeof(uint64_t) < SKETCH_REGISTERS, "the size of an encoded sketch tells its form");

static bool is_exact(const sketch *s) { return s->count <= SKETCH_EXACT; }

static inline void add_to_registers(uint8_t *registers, uint64_t hash) {
    uint8_t rank = (uint8_t)(__builtin_clzll(hash << SKETCH_BITS | UINT64_C(1) << (SKETCH_BITS - 1)) + 1);
    uint8_t *r = &registers[hash >> (64 - SKETCH_BITS)];
    if (UNLIKELY(rank > *r)) *r = rank;
}

static void use_registers(sketch *s) {
    uint8_t registers[SKETCH_REGISTERS] = {0};
    for (size_t i = 0; i < SKETCH_SLOTS; i++)
        if (s->slots[i]) add_to_registers(registers, s->slots[i]);
    memcpy(s->registers, registers, sizeof registers);
    s->count = SKETCH_EXACT + 1;
}

void sketch_add(sketch *s, const uint64_t *hashes, size_t count) {
    size_t i = 0;
    for (; i < count && is_exact(s); i++) {
        uint64_t hash = hashes[i] ? hashes[i] : 1;
        size_t slot = hash % SKETCH_SLOTS;
        while (s->slots[slot] != hash && s->slots[slot]) slot = (slot + 1) % SKETCH_SLOTS;
        if (LIKELY(s->slots[slot])) continue;
        s->slots[slot] = hash;
        if (++s->count > SKETCH_EXACT) use_registers(s);
    }
    for (; i < count; i++) add_to_registers(s->registers, hashes[i]);
}

static void merge_registers(sketch *into, const uint8_t *restrict registers) {
    if (is_exact(into)) use_registers(into);
    for (size_t i = 0; i < SKETCH_REGISTERS; i++) into->registers[i] = MAX(into->registers[i], registers[i]);
}

void sketch_merge(sketch *into, const sketch *from) {
    if (!is_exact(from)) merge_registers(into, from->registers);
    for (size_t i = 0; is_exact(from) && i < SKETCH_SLOTS; i++)
        if (from->slots[i]) sketch_add(into, &from->slots[i], 1);
}

/* The correction for registers that are still empty. */
static double sigma(double x) {
    double sum = x;
    for (int k = 0; k < 64; k++) x *= x, sum += ldexp(x, k);
    return sum;
}

/* Ertl's estimator (New cardinality estimation algorithms for HyperLogLog sketches, 2017), which needs no table of
 * biases. With hashes of 64 bits no register fills up, so that correction is left out. */
int64_t sketch_estimate(const sketch *s) {
    if (is_exact(s)) return s->count;
    const double m = SKETCH_REGISTERS;
    uint32_t with_rank[TOP_RANK + 1] = {0};
    for (size_t i = 0; i < SKETCH_REGISTERS; i++) with_rank[MIN(s->registers[i], TOP_RANK)]++;
    double sum = m * sigma(with_rank[0] / m);
    for (int rank = 1; rank <= TOP_RANK; rank++) sum += ldexp(with_rank[rank], -rank);
    return llround(CLAMP(m * m / (2 * M_LN2 * sum), SKETCH_EXACT + 1, 0x1p62));
}

void sketch_encode(const sketch *s, buffer *out) {
    if (!is_exact(s)) buffer_append(out, s->registers, SKETCH_REGISTERS);
    for (size_t i = 0; is_exact(s) && i < SKETCH_SLOTS; i++)
        if (s->slots[i]) buffer_append(out, &s->slots[i], sizeof *s->slots);
}

bool sketch_merge_encoded(sketch *into, span bytes) {
    if (bytes.size == SKETCH_REGISTERS) return merge_registers(into, (const uint8_t *)bytes.data), true;
    uint64_t hashes[SKETCH_EXACT];
    if (bytes.size > sizeof hashes || bytes.size % sizeof *hashes) return false;
    memcpy(hashes, bytes.data, bytes.size);
    sketch_add(into, hashes, bytes.size / sizeof *hashes);
    return true;
}
