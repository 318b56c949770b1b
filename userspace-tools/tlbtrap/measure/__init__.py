"""Runs a trapped command, on this machine or in the VM, and makes a result of its counts."""
