// Package guestlink fixes how a guest daemon is reached: the addresses of its private link, its plain HTTP routes,
// and the headers with which a gateway asks an agent to relay a request to it. Like the guest protocol, it only grows.
package guestlink

// Every sandbox has the same link, so a snapshot restores anywhere. The addresses are from a range reserved for
// documentation, which no real destination can share.
const (
	HostIP    = "192.0.2.1"
	GuestIP   = "192.0.2.2"
	PrefixLen = 30
	HostMAC   = "02:67:62:00:00:01"
	GuestMAC  = "02:67:62:00:00:02"
	MTU       = 65520

	// Port serves HTTP/1.1 to HostIP alone. It is privileged, so that only root in the guest could take it over.
	Port = "1023"
)

// The guest's plain HTTP routes. Both take the query parameters "path", "user" and "elevated" (as in FileOptions),
// answer PUT with 204, and report errors with problem.Write.
const (
	// FilePath serves a file with GET, honouring one Range. PUT replaces the file atomically, makes missing parents,
	// and also takes "mode" in octal, and an "attribute" of NAME=VALUE for each extended attribute.
	FilePath = "/file"
	// ArchivePath serves a directory's contents as a tar with GET. PUT unpacks a tar, gzipped or not, into it.
	ArchivePath = "/archive"
)

// PathHeader, in the answer to a PUT of FilePath, is the file's absolute path, escaped as in a query.
const PathHeader = "Glovebox-Path"

// NoSuchUser begins the detail of the problem that a request gets for naming an account that the sandbox lacks.
const NoSuchUser = "the sandbox has no user"

// TunnelPath connects a GET to the TCP port in the query parameter "port", as package tunnel describes.
const TunnelPath = "/tunnel"

// An agent relays ProcessService, FileService, CodeService and this package's routes, at the same paths, to the sandbox
// that these headers name. It refuses with StaleEpoch, SandboxPaused, InTransaction, WrongState or Unavailable before
// the guest sees anything, so such a request may be sent again. A request that a pause, rollback or delete cuts short
// gets Interrupted, or a broken body if its answer had begun.
const (
	SandboxHeader = "Glovebox-Sandbox"
	EpochHeader   = "Glovebox-Epoch"
	ActorHeader   = "Glovebox-Actor"
)

// RepeatHeader marks a request that says how long ago its first try was sent. An agent that has kept it waiting refuses
// it with Unavailable, since the age is then too low, and the guest might run again what it has forgotten.
const RepeatHeader = "Glovebox-Repeat"

// The first argument of the guest daemon names the way in which it was booted.
const (
	// BootContainer means that the root filesystem, /proc, /sys, /dev and the network are already there.
	BootContainer = "container"
	// BootVM means that the daemon is /init in an initramfs, with the root filesystem on /dev/vda as ext4. It loads
	// the kernel modules in ModuleDir, in name order.
	BootVM = "vm"

	ModuleDir = "/modules"
)
