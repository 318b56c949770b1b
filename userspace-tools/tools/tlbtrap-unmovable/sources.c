// SPDX-License-Identifier: GPL-2.0
/* Finds an allocation's source from the function names on its stack. */
#include <fnmatch.h>

#include "unmovable.h"

const char *const source_names[NR_SOURCES] = {
	"network", "slab", "file_systems", "page_tables", "other",
};

static const char *const patterns[OTHER][40] = {
	[NETWORK] = {
		"*skb*", "sk_*", "sock_*", "tcp_*", "udp*", "inet*", "ip_*", "ip6_*", "unix_*",
		"netlink_*", "packet_*", "napi_*", "net_*", "netdev_*", "netif_*", "page_pool_*",
		"xdp_*", "xsk_*",
	},
	[SLAB] = { "allocate_slab", "alloc_slab_page", "new_slab", "slab_alloc*" },
	[FILE_SYSTEMS] = {
		"vfs_*", "*pipe_*", "ext4_*", "jbd2_*", "xfs_*", "btrfs_*", "f2fs_*", "nfs*", "fuse_*",
		"v9fs_*", "p9_*", "ovl_*", "shmem_*", "squashfs_*", "erofs_*", "zfs_*", "iomap_*",
		"filemap_*", "bio_*", "blk*", "bdev_*",
	},
	[PAGE_TABLES] = {
		"pte_alloc*", "pmd_alloc*", "pud_alloc*", "p4d_alloc*", "pgd_alloc*", "kvm_mmu_topup*",
		"mmu_topup_*",
	},
};

static bool belongs_to(const char *function, enum source source)
{
	function += strspn(function, "_");
	for (const char *const *pattern = patterns[source]; *pattern; pattern++) {
		if (!fnmatch(*pattern, function, 0))
			return true;
	}
	return false;
}

/* The innermost match decides, so a slab page counts as slab, whoever caused its allocation. */
enum source source_of(const char *const *functions, size_t depth)
{
	for (size_t i = 0; i < depth; i++) {
		for (enum source source = 0; source < OTHER; source++) {
			if (belongs_to(functions[i], source))
				return source;
		}
	}
	return OTHER;
}
