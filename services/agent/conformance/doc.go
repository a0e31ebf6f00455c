// Package conformance is one suite of behaviours that every driver must have, run on real sandboxes.
//
// It needs root and a filled bin/ folder, and no Postgres or Redis. GLOVEBOX_TEST_RUNTIMES narrows it to some
// runtimes, separated by commas.
package conformance
