# shellcheck shell=bash
# Adds one piece, files/piece, to the snapshot that is to be restored.
# Inputs: OFFSET

install -dm 700 "$RESTORE"
truncate --size "$OFFSET" "$RESTORE/snapshot.db"
cat files/piece >>"$RESTORE/snapshot.db"
