/* SPDX-License-Identifier: GPL-2.0 */
/* Every hook that the files in mm/ call. They get this header from the end of mm/internal.h. */
#ifndef _MM_TLBTRAP_HOOKS_H
#define _MM_TLBTRAP_HOOKS_H

#include <linux/contiguity_map.h>
#include <linux/ordered_tables.h>
#include <linux/paging_policy.h>
#include <linux/tlbtrap.h>

#include "contiguitas/hooks.h"

#endif /* _MM_TLBTRAP_HOOKS_H */
