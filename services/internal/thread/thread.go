// Package thread runs code that changes its thread's namespaces, cgroups or privileges.
package thread

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// Disposable runs work on an operating-system thread that ends with it, so that what work changes reaches no other
// goroutine. Processes that work starts inherit the changes.
func Disposable(work func() error) error {
	done := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != unix.Getpid() {
			done <- work()
			return // Still locked, which makes the runtime end the thread.
		}
		// The main thread never ends, and stands for the whole process. Holding it makes the next try land elsewhere.
		defer runtime.UnlockOSThread()
		done <- Disposable(work)
	}()
	return <-done
}
