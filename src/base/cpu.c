#include "base/cpu.h"

#include <stdlib.h>

cpu_level cpu_active;

cpu_level cpu_supported(void) {
#ifdef __x86_64__
#define HAS(feature) __builtin_cpu_supports(feature)
    __builtin_cpu_init();
    /* Every processor with BMI2 has LZCNT. */
    if (!(HAS("avx2") && HAS("bmi") && HAS("bmi2") && HAS("popcnt") && HAS("fma") && HAS("pclmul")))
        return CPU_PORTABLE;
    bool wide = HAS("avx512f") && HAS("avx512bw") && HAS("avx512dq") && HAS("avx512vl") && HAS("avx512cd") &&
                HAS("avx512vbmi") && HAS("avx512vbmi2");
    return wide ? CPU_AVX512 : CPU_AVX2;
#else
    return CPU_PORTABLE;
#endif
}

const char *cpu_level_name(cpu_level level) {
    static const char *const names[] = {"portable", "avx2", "avx512"};
    return names[level];
}

__attribute__((constructor)) static void choose_level(void) {
    const char *cap = getenv("CALVE_CPU");
    cpu_active = cpu_supported();
    for (cpu_level level = CPU_PORTABLE; cap && level < cpu_active; level++)
        if (strcmp(cap, cpu_level_name(level)) == 0) cpu_active = level;
}
