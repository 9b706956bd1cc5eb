#pragma once

// A public header declares its functions with one of these macros, and includes their bodies only in header-only mode.
// The target trainspec::main defines TRAINSPEC_COMPILED, and trainspec::trainer defines TRAINSPEC_COMPILED_TRAINER.
//
// No type of fmt or nlohmann_json is in such a declaration, so a program may use other versions than the library did.

#ifdef TRAINSPEC_COMPILED
#define TRAINSPEC_FUNC
#else
#define TRAINSPEC_FUNC inline
#endif

#if !defined(TRAINSPEC_COMPILED) || defined(TRAINSPEC_DETAIL_LIBRARY_SOURCE)
#define TRAINSPEC_DETAIL_BODIES
#endif

#if defined(TRAINSPEC_COMPILED) || defined(TRAINSPEC_COMPILED_TRAINER)
#define TRAINSPEC_TRAINER_FUNC
#else
#define TRAINSPEC_TRAINER_FUNC inline
#define TRAINSPEC_DETAIL_TRAINER_BODIES
#endif
