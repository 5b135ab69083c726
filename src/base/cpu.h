/* cpu.h: choosing instructions at run time. CALVE_CPU=portable|avx2|avx512 caps the choice. */
#pragma once

#include "base/common.h"

typedef enum { CPU_PORTABLE, CPU_AVX2, CPU_AVX512 } cpu_level;

/* Set before main runs. Only tests change it. */
extern cpu_level cpu_active;

/* The best level that this processor has, whatever the setting. */
cpu_level cpu_supported(void);
const char *cpu_level_name(cpu_level level);

#ifdef __x86_64__
#define TARGET_AVX2 __attribute__((target("avx2,bmi,bmi2,lzcnt,popcnt,fma,pclmul")))
#define TARGET_AVX512                                                                                                  \
    __attribute__((target("avx2,bmi,bmi2,lzcnt,popcnt,fma,pclmul,avx512f,avx512bw,avx512dq,avx512vl,avx512cd,"         \
                          "avx512vbmi,avx512vbmi2")))
#define CPU_PICK(portable, avx2, avx512) (cpu_active == CPU_AVX512 ? (avx512) : cpu_active ? (avx2) : (portable))

/* Compiles the ALWAYS_INLINE function name##_body once for each level, and defines the static function `name`, which
 * runs the right one: KERNEL(int64_t, sum, (const int64_t *v, size_t n), (v, n)). KERNEL_VOID has no result. */
#define KERNEL_WITH(give, result, name, parameters, arguments)                                                         \
    static result name##_portable parameters { give name##_body arguments; }                                           \
    TARGET_AVX2 static result name##_avx2 parameters { give name##_body arguments; }                                   \
    TARGET_AVX512 static result name##_avx512 parameters { give name##_body arguments; }                               \
    static result name parameters { give CPU_PICK(name##_portable, name##_avx2, name##_avx512) arguments; }
#else
#define CPU_PICK(portable, avx2, avx512) (portable)
#define KERNEL_WITH(give, result, name, parameters, arguments)                                                         \
    static result name parameters { give name##_body arguments; }
#endif

#define KERNEL(result, name, parameters, arguments) KERNEL_WITH(return, result, name, parameters, arguments)
#define KERNEL_VOID(name, parameters, arguments) KERNEL_WITH(, void, name, parameters, arguments)
