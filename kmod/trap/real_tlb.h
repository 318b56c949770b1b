/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TLBTRAP_REAL_TLB_H
#define TLBTRAP_REAL_TLB_H

const char *real_tlb_doubt(void);

#endif /* TLBTRAP_REAL_TLB_H */
