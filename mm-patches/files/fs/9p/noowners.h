/* SPDX-License-Identifier: GPL-2.0 */
/*
 * 9p.noowners=1, for a VM that belongs to one host user. The server acts as that host user
 * whoever asks, so every file that a guest's user creates belongs to the host user, and is
 * closed to its creator.
 *
 * With the parameter, each user but root is the owner of every file of a writable mount,
 * and may search every directory of a read-only mount, which may lie on the path to a
 * writable one. The server still refuses what its own user may not do.
 */
#ifndef FS_9P_NOOWNERS_H
#define FS_9P_NOOWNERS_H

#include <linux/cred.h>
#include <linux/fs.h>
#include <linux/moduleparam.h>

static bool noowners;
module_param(noowners, bool, 0444);
MODULE_PARM_DESC(noowners, "Let every user own the files of writable mounts");

static bool v9fs_caller_owns(const struct inode *inode)
{
	return noowners && !sb_rdonly(inode->i_sb) && !uid_eq(current_fsuid(), GLOBAL_ROOT_UID);
}

static int v9fs_permission(struct mnt_idmap *idmap, struct inode *inode, int mask)
{
	int wanted = mask & (MAY_READ | MAY_WRITE | MAY_EXEC);

	if (v9fs_caller_owns(inode) && !(wanted & ~(inode->i_mode >> 6)))
		return 0;
	if (noowners && sb_rdonly(inode->i_sb) && S_ISDIR(inode->i_mode) && wanted == MAY_EXEC)
		return 0;
	return generic_permission(idmap, inode, mask);
}

/* Programs such as PostgreSQL and git refuse a directory that is not their user's. */
static void v9fs_show_owner(const struct inode *inode, struct kstat *stat)
{
	if (v9fs_caller_owns(inode))
		stat->uid = current_fsuid();
}

/* An owner may change anything but the owner. */
static void v9fs_allow_owner(const struct inode *inode, struct iattr *iattr)
{
	if (!v9fs_caller_owns(inode))
		return;
	if ((iattr->ia_valid & ATTR_UID) && !uid_eq(iattr->ia_uid, current_fsuid()))
		return;
	iattr->ia_valid &= ~ATTR_UID;
	/* The server's user may not be in the caller's group. */
	if ((iattr->ia_valid & ATTR_GID) && in_group_p(iattr->ia_gid))
		iattr->ia_valid &= ~ATTR_GID;
	iattr->ia_valid |= ATTR_FORCE;
}

#endif /* FS_9P_NOOWNERS_H */
