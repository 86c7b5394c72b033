// Loops that gain from SIMD live in NAME_tmpl.c, which is compiled twice: for baseline x86-64, and
// with AVX2 (and __AVX2__ defined). The context decides which runs.
#pragma once

// In a _tmpl.c file: this compilation's name for `name`.
#ifdef RB_ISA_AVX2
#define RB_ISA(name) name##_avx2
#else
#define RB_ISA(name) name##_baseline
#endif

// Declares both compilations of `name`, whose type is `type`.
#define RB_DECLARE_PER_ISA(type, name) extern type name##_baseline, name##_avx2

#define RB_PICK_ISA(call, name) ((call)->device->avx2 ? name##_avx2 : name##_baseline)
