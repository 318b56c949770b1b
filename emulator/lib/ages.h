/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The LRU order of a fully associative structure, as a ring through its entries. One more link,
 * which stands for no entry, closes the ring: the newest entry is just older than that link, and
 * the oldest is just newer.
 */
#ifndef TLBTRAP_AGES_H
#define TLBTRAP_AGES_H

struct emu_age {
	struct emu_age *newer;
	struct emu_age *older;
};

static inline void emu_ages_init(struct emu_age *ring)
{
	ring->newer = ring;
	ring->older = ring;
}

/* Leaves @age's own links as they were, so that a walk along the ring can go on from it. */
static inline void emu_age_unlink(struct emu_age *age)
{
	age->newer->older = age->older;
	age->older->newer = age->newer;
}

/* These two take an @age that is not in the ring. */
static inline void emu_age_link_newest(struct emu_age *ring, struct emu_age *age)
{
	age->newer = ring;
	age->older = ring->older;
	age->older->newer = age;
	ring->older = age;
}

static inline void emu_age_link_oldest(struct emu_age *ring, struct emu_age *age)
{
	emu_age_link_newest(ring->newer, age);
}

#endif /* TLBTRAP_AGES_H */
