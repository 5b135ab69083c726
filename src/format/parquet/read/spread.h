/* spread.h: making room for NULLs among values. */
#pragma once

#include "column/column.h"

/* Gives a primitive column without NULLs `rows` rows, its own being those where `valid` is 1. The column borrows
 * `valid`. False when memory runs out. */
MUST_USE bool spread_column(column *c, uint8_t *valid, size_t rows, arena *a);
