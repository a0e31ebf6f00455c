package volumes

import (
	"bufio"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"os"
	"os/signal"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/internal/volumelink"
)

// pump passes one mount's requests to the agent. They wait while there is no connection.
type pump struct {
	linux bool

	// mu is held from a request until its reply, or until its connection fails.
	mu        sync.Mutex
	connected sync.Cond
	conn      *os.File
	replies   *bufio.Reader
	// open counts how often each node is open, which a new connection must be told.
	open map[uint64]uint64
}

// Pump serves a mount until it is gone, or the daemon has no more use for it.
func Pump(linux bool) error {
	// It cannot be traced, nor ended by what asks every process to end.
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
	signal.Ignore(unix.SIGHUP, unix.SIGINT, unix.SIGTERM)
	p := &pump{linux: linux, open: map[uint64]uint64{}, replies: bufio.NewReader(nil)}
	p.connected.L = &p.mu
	ended := make(chan error)
	go func() { ended <- p.takeConnections() }()
	go func() { ended <- p.passRequests() }()
	return <-ended
}

func (p *pump) takeConnections() error {
	for current := -1; ; {
		rights := make([]byte, unix.CmsgSpace(4))
		_, length, _, _, err := unix.Recvmsg(controlFD, make([]byte, 1), rights, 0)
		if errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil || length == 0 {
			return err
		}
		_ = unix.Shutdown(current, unix.SHUT_RDWR) // A copy of the sandbox would wait on it for ever.
		current = int(binary.NativeEndian.Uint32(rights[unix.CmsgLen(0):]))
		if err := unix.SetNonblock(current, false); err != nil {
			return err
		}
		p.adopt(os.NewFile(uintptr(current), "agent"))
	}
}

func (p *pump) adopt(conn *os.File) {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = p.conn.Close() // There may be none.
	p.conn = conn
	p.replies.Reset(conn)
	var holds []volumelink.Hold
	for node, count := range p.open {
		holds = append(holds, volumelink.Hold{Node: node, Count: count})
	}
	holds = holds[:min(len(holds), volumelink.MaxHolds)]
	// A failure shows again at the next request.
	_ = binary.Write(conn, binary.LittleEndian, volumelink.Hello{Holds: uint32(len(holds)), Linux: p.linux})
	_ = binary.Write(conn, binary.LittleEndian, holds)
	p.connected.Broadcast()
}

func (p *pump) passRequests() error {
	frame := make([]byte, volumelink.PrefixBytes+volumelink.MaxMessageBytes)
	buffer := make([]byte, volumelink.MaxMessageBytes)
	for {
		length, err := unix.Read(deviceFD, frame[volumelink.PrefixBytes:])
		if errors.Is(err, unix.EINTR) || errors.Is(err, unix.ENOENT) {
			continue
		} else if err != nil {
			return err
		}
		var header volumelink.RequestHeader
		if _, err := binary.Decode(frame[volumelink.PrefixBytes:][:length], binary.LittleEndian, &header); err != nil {
			return err
		}
		switch header.Operation {
		case volumelink.Forget, volumelink.BatchForget, volumelink.Interrupt: // They take no reply.
		default:
			_, _ = unix.Write(deviceFD, p.exchange(header, frame[:volumelink.PrefixBytes+length], buffer)) // Its caller may be gone.
		}
	}
}

// exchange repeats a request on each new connection until it has the reply.
func (p *pump) exchange(header volumelink.RequestHeader, frame, buffer []byte) []byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	// Only the kernel's generator differs between forks.
	var token [8]byte
	_, _ = rand.Read(token[:]) // It never fails.
	prefix := volumelink.Prefix{Token: binary.LittleEndian.Uint64(token[:])}
	for failed := (*os.File)(nil); ; failed, prefix.Repeated = p.conn, true {
		for p.conn == failed {
			p.connected.Wait()
		}
		_, _ = binary.Encode(frame, binary.LittleEndian, prefix) // It fits.
		if _, err := p.conn.Write(frame); err != nil {
			continue
		}
		if reply, err := volumelink.ReadMessage(p.replies, buffer, volumelink.ReplyHeaderBytes); err == nil {
			p.count(header, reply)
			return reply
		}
	}
}

func (p *pump) count(header volumelink.RequestHeader, reply []byte) {
	body := reply[volumelink.ReplyHeaderBytes:] // A failure has none.
	switch {
	case header.Operation == volumelink.Open && len(body) > 0:
		p.open[header.Node]++
	case header.Operation == volumelink.Create && len(body) > 0:
		p.open[binary.LittleEndian.Uint64(body)]++
	case header.Operation == volumelink.Release && p.open[header.Node] > 1:
		p.open[header.Node]--
	case header.Operation == volumelink.Release:
		delete(p.open, header.Node)
	}
}
