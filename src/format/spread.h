/* spread.h: making room for NULLs among values, and putting nested columns together from their parts.
 * Parquet, Avro and ORC all store nothing for a NULL, so their readers first decode the values that are there. */
#pragma once

#include "column/fault.h"
#include "column/sparse.h"

/* Gives a column of any type `rows` rows, its own being those where `valid` is 1. The column may borrow `valid`. False
 * when memory runs out. */
MUST_USE bool spread_column(column *c, uint8_t *valid, size_t rows, arena *a);

/* The same in faults->arena, and the faults from `first` on follow their rows. Does nothing if no row is added. */
MUST_USE bool spread_with_faults(column *c, uint8_t *valid, size_t rows, fault_list *faults, size_t first);

/* For a list or a map whose children are in place: the faults from `first` on move from its entries to its rows, and a
 * NULL key is one more. */
void spread_adopt_entries(const column *c, fault_list *faults, size_t first);
