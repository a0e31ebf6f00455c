package child

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
	"syscall"
)

// Ports come from below the kernel's ephemeral range, so that no outgoing connection takes one while its server is down.
const (
	firstPort = 11000
	portCount = 19000
)

var (
	portMutex  sync.Mutex
	portOffset = rand.IntN(portCount)
)

// FreeAddress returns a loopback address for a child to listen on. Successive calls return different ones.
func FreeAddress() (string, error) {
	portMutex.Lock()
	defer portMutex.Unlock()
	var err error
	for range 1000 {
		portOffset = (portOffset + 1) % portCount
		address := fmt.Sprintf("127.0.0.1:%d", firstPort+portOffset)
		if err = CheckFree(address); err == nil {
			return address, nil
		}
	}
	return "", fmt.Errorf("find a free loopback port: %w", err)
}

// CheckFree fails if a child could not listen on address.
func CheckFree(address string) error {
	// A child forked meanwhile would hold the socket until its exec.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	return listener.Close()
}
