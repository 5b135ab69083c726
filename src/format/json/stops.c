#include "format/json/stops.h"

#include "column/text_bits.h"

#define DEFINE_FIND(level, TARGET)                                                                                     \
    TARGET static void find_##level(const char *text, size_t words, uint64_t *string_stops, uint64_t *digits) {        \
        for (size_t i = 0; i < words; i++, text += 64) {                                                               \
            string_stops[i] = equal_##level(text, '"') | equal_##level(text, '\\') | within_##level(text, 0, 0x1f);    \
            digits[i] = within_##level(text, '0', '9');                                                                \
        }                                                                                                              \
    }

DEFINE_FIND(portable, )
#ifdef __x86_64__
DEFINE_FIND(avx2, TARGET_AVX2)
DEFINE_FIND(avx512, TARGET_AVX512)
#endif

bool json_stops_find(span text, buffer *memory, json_stops *out) {
    size_t words = text.size / 64 + 1;
    buffer_clear(memory);
    uint64_t *string_stops = (uint64_t *)buffer_room(memory, 2 * (words + 1) * sizeof *string_stops);
    if (!string_stops) return false;
    uint64_t *digits = string_stops + words + 1;
    CPU_PICK(find_portable, find_avx2, find_avx512)(text.data, words, string_stops, digits);
    string_stops[words] = digits[words] = 0;
    *out = (json_stops){(const char *)string_stops, (const char *)digits};
    return true;
}
