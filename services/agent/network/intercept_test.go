package network

import (
	"net"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/net/icmp"
	"golang.org/x/net/ipv4"

	"github.com/glovebox/glovebox/services/internal/thread"
)

// elsewhere is only ever dialled inside a link's namespaces.
const elsewhere = "203.0.113.7"

func (l *Link) dialAsGuest(network, address string) (conn net.Conn, err error) {
	err = thread.Disposable(func() error {
		if err = enter(l.guestEnd); err == nil {
			conn, err = net.DialTimeout(network, address, time.Minute)
		}
		return err
	})
	return conn, err
}

func TestTheGuestReachesTheProxyOrNothing(t *testing.T) {
	link, err := create(Veth)
	require.NoError(t, err)
	defer link.Close()
	_, err = link.dialAsGuest("tcp4", elsewhere+":443")
	require.ErrorIs(t, err, syscall.ECONNREFUSED, "nothing listens yet")

	streams, queries, err := link.Listen()
	require.NoError(t, err)
	defer queries.Close()
	guest, err := link.dialAsGuest("tcp4", elsewhere+":443")
	require.NoError(t, err)
	defer guest.Close()
	accepted, err := streams.Accept()
	require.NoError(t, err)
	defer accepted.Close()
	require.Equal(t, elsewhere+":443", accepted.LocalAddr().String())
	require.NoError(t, streams.Close())
	_, err = link.dialAsGuest("tcp4", elsewhere+":443")
	require.ErrorIs(t, err, syscall.ECONNREFUSED)

	ping, err := link.dialAsGuest("ip4:icmp", elsewhere)
	require.NoError(t, err)
	defer ping.Close()
	echo, err := (&icmp.Message{Type: ipv4.ICMPTypeEcho, Body: &icmp.Echo{ID: 1}}).Marshal(nil)
	require.NoError(t, err)
	require.NoError(t, ping.SetDeadline(time.Now().Add(time.Minute)))
	_, err = ping.Write(echo)
	require.NoError(t, err)
	// The refusal comes as a packet and as an error, in either order.
	answer := make([]byte, 512)
	if _, _, err := ping.(*net.IPConn).ReadFrom(answer); err == nil {
		require.EqualValues(t, ipv4.ICMPTypeDestinationUnreachable, answer[0])
	} else {
		require.ErrorIs(t, err, syscall.EHOSTUNREACH)
	}
}

// BenchmarkListen is what egress adds to a sandbox's start, since links are made ahead of need.
func BenchmarkListen(b *testing.B) {
	link, err := create(Veth)
	require.NoError(b, err)
	defer link.Close()
	for b.Loop() {
		streams, queries, err := link.Listen()
		require.NoError(b, err)
		_, _ = streams.Close(), queries.Close()
	}
}
