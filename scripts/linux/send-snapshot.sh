# shellcheck shell=bash
# Prints a snapshot, compressed and in base64, and removes it from this node.
# Inputs: SNAPSHOT (its path)

gzip --fast <"$SNAPSHOT" | base64
rm "$SNAPSHOT"
