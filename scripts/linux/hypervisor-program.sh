#!/bin/sh
# The last line is the one command that SSH runs for a hypervisor's program. Standard input holds the number of the
# program's words and then the words, each ended by a NUL. The rest is the program's own.
# shellcheck disable=SC2016
exec bash -c 'read -rd "" n && mapfile -d "" -n "$n" words && LC_ALL=C PATH=$PATH:/usr/sbin exec "${words[@]}"'
