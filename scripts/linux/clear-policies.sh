# shellcheck shell=bash
# Removes the NetworkPolicy rules that kube-router left.

clear_policy_rules
