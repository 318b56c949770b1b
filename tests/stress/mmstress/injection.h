/* SPDX-License-Identifier: GPL-2.0 */
/* Makes the kernel's slab and page allocations fail, for this thread alone. */
#ifndef MMSTRESS_INJECTION_H
#define MMSTRESS_INJECTION_H

#include <stdbool.h>

/* Until this process exits, lets any allocation be failed; @percent of them, if at random. */
void allow_injection(const char *percent);

/* Fails the @nth allocation from now; or, if it is 0, any at random, in new children too. */
void inject(long nth);
/* Returns false if the @nth allocation was never reached. It keeps errno. */
bool stop_injecting(void);

/* Of either kind, since allow_injection(). */
long failures_injected(void);

#endif /* MMSTRESS_INJECTION_H */
