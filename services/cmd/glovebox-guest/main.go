// Command glovebox-guest is a sandbox's init. It runs commands and serves files for the host's agent.
package main

import (
	"fmt"
	"os"
	"runtime"

	"github.com/glovebox/glovebox/services/guest"
	"github.com/glovebox/glovebox/services/guest/volumes"
	"github.com/glovebox/glovebox/services/internal/guestlink"
)

// Only a lock that is taken this early keeps main on the first thread.
func init() { runtime.LockOSThread() }

func main() {
	if len(os.Args) == 3 && os.Args[1] == volumes.PumpMode {
		fmt.Fprintln(os.Stderr, "glovebox-guest: a volume's mount has ended:", volumes.Pump(os.Args[2] == "true"))
		os.Exit(1)
	}
	// Booting mounts filesystems and renames the machine, so it must never happen outside a sandbox.
	if len(os.Args) < 2 || os.Getpid() != 1 {
		fmt.Fprintf(os.Stderr, "usage: glovebox-guest %s|%s\nIt runs only as process 1 of a sandbox.\n",
			guestlink.BootContainer, guestlink.BootVM)
		os.Exit(2)
	}
	// In a virtual machine, standard error is the console.
	fmt.Fprintln(os.Stderr, "glovebox-guest:", guest.Run(os.Args[1]))
	os.Exit(1)
}
