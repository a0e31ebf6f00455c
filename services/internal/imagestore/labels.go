package imagestore

// The labels of a configuration that a template passes on to those that are built from it.
const (
	// KernelLabel names the language whose default kernel a host starts at each boot.
	KernelLabel = "glovebox.kernel"
	// MemoryLabel gives the memory in MiB of a sandbox whose request names none.
	MemoryLabel = "glovebox.memory-mib"
)
