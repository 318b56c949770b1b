#!/bin/bash
# Usage: scripts/setup.sh JOB...
#
# Makes .venv with the project in it, and has `tlbtrap setup` provide what the jobs need.
# Does nothing, and says nothing, when all is in place.
set -euo pipefail
cd "$(dirname "$0")/.."

fail() {
	echo "setup: $*" >&2
	exit 1
}

# `tlbtrap setup` installs every other package, but it takes Python to run.
install_python() {
	local sudo=() install

	if command -v apt-get >/dev/null; then
		install=(apt-get -q -y -o DPkg::Lock::Timeout=300 --no-install-recommends
			install python3 python3-venv)
	elif command -v dnf >/dev/null; then
		install=(dnf -y install python3)
	else
		fail "install Python 3.11 or later, with its venv module"
	fi
	if ((EUID != 0)); then
		command -v sudo >/dev/null || fail "sudo not found; as root, run: ${install[*]}"
		sudo=(sudo)
	fi
	echo "Installing Python${sudo:+ with sudo}"
	# One unreachable repository need not stop the installation.
	[[ ${install[0]} != apt-get ]] || "${sudo[@]}" apt-get -qq update || true
	"${sudo[@]}" env DEBIAN_FRONTEND=noninteractive "${install[@]}" ||
		fail "this command failed: ${install[*]}"
}

make_venv() {
	# A virtual environment holds absolute paths, so a moved checkout needs a new one.
	local stamp=.venv/tlbtrap-setup place

	place=$(pwd -P)
	[[ -x .venv/bin/python && -f $stamp && $(head -n 1 $stamp) == "$place" ]] && return
	python3 -c 'import ensurepip' 2>/dev/null || install_python
	python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
		fail "python3 must be version 3.11 or later"
	python3 -m venv --clear .venv
	echo "$place" >$stamp
}

# Takes the jobs. Each part has a stamp, which holds the hash of the file that listed its packages.
install_python_packages() {
	local parts=(base) extras=() stale=() job part wanted

	for job; do
		[[ $job =~ ^(check|test|stress|all)$ ]] && parts+=(test)
		[[ $job =~ ^(lint|all)$ ]] && parts+=(lint)
	done
	wanted=$(sha256sum pyproject.toml)
	for part in $(printf '%s\n' "${parts[@]}" | sort -u); do
		[[ -f .venv/tlbtrap-$part && $(<".venv/tlbtrap-$part") == "$wanted" ]] && continue
		stale+=("$part")
		[[ $part == base ]] || extras+=("$part")
	done
	((${#stale[@]})) || return 0

	local IFS=,
	local project=".${extras:+[${extras[*]}]}"

	echo "Installing in .venv: pip install --editable '$project'"
	.venv/bin/python -m pip install --quiet --disable-pip-version-check --editable "$project"
	for part in "${stale[@]}"; do
		echo "$wanted" >".venv/tlbtrap-$part"
	done
}

# Two makes in one checkout take turns.
exec 9<scripts
flock 9
# A make target's stdout is its own. No child gets the lock, as one that lingers would hold it.
{
	make_venv
	# Nothing flows through this pipe. It runs apt and pip side by side, both within reach of
	# Ctrl-C, and fails if either does.
	PYTHONPATH=userspace-tools .venv/bin/python -m tlbtrap setup "$@" >&2 |
		install_python_packages "$@"
} >&2 9<&-
