// Package scale holds the benchmark of the control plane in a large fleet. The scheduler, Postgres, Redis and the
// gateway's queries are real, and the hosts are simulated. It is no part of any program: run it with make bench-scale.
package scale
