#!/bin/bash
# A hypervisor that reboots may suspend its VMs, which wake with their clocks behind. NTP takes up to hours to mend that.
# The hardware clock runs on meanwhile, so its leap against the uptime shows a suspension, and nothing else does.
set -euo pipefail
previous=
while read -r hardware </sys/class/rtc/rtc0/since_epoch && IFS=. read -r uptime _ </proc/uptime; do
  booted=$((hardware - uptime))
  if ((booted - ${previous:-booted} > 3 && hardware - EPOCHSECONDS > 3)); then
    leap=$((booted - previous < hardware - EPOCHSECONDS ? booted - previous : hardware - EPOCHSECONDS))
    echo "this VM was suspended; its clock moves $leap s forward, to $(date --set="+$leap seconds")"
  fi
  previous=$booted
  sleep 5
done
