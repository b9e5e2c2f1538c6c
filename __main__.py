"""The Pulumi program: one cluster, from the stack's settings. examples/app shows `Cluster` in a program of your own."""

from kubehatch.automation.program import main

main()
