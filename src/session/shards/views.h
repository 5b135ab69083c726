/* views.h: the dictionary views about shards and chunks. */
#pragma once

#include "session/dictionary/view.h"

extern const view_definition shards_view, shard_chunks_view;
