// Package conformance is one suite of behaviours that every driver must have, run on real sandboxes.
//
// It needs root and a filled bin/ folder, and no Postgres or Redis. GLOVEBOX_TEST_RUNTIMES narrows it to some
// runtimes, separated by commas. Two run only when asked for, each on a private containerd: kata, when KATA_DIR names
// an installation, and containerd-runc, which is the same driver with runc and belongs on a disposable host.
package conformance
