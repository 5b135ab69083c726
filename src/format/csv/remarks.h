/* remarks.h: rows that a spreadsheet has beside its data: units under the header, and totals. */
#pragma once

#include "format/csv/block.h"

/* Whether the row has a word such as Total before any other cell, and after it numbers and nothing else. `*label` gets
 * that word's place. */
bool csv_row_is_total(const csv_block *b, size_t row, size_t *label);

/* Takes out the total rows and returns how many. Unless `anywhere`, only those that are labelled
 * in their first field. */
size_t csv_drop_totals(csv_block *b, bool anywhere);

/* Whether most cells of a field, from `first_row` on, are numbers or dates, and none is other text than a total's. */
bool csv_field_has_values(const csv_block *b, size_t first_row, size_t index);

/* Whether the second row has only units, such as kg or $, each over values, and would be no good row of the
 * expected columns, which may be NULL. */
bool csv_second_row_is_units(const csv_block *b, const schema *expected);
