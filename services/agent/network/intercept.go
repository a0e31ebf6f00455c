package network

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"syscall"

	"github.com/google/nftables"
	"github.com/google/nftables/binaryutil"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"
)

const (
	dnsPort = 53
	// The proxy listens on loopback, which no packet of the guest's can name.
	proxyIP   = "127.0.0.1"
	proxyPort = 1
)

// intercept hands the guest's TCP to the proxy's socket, in the calling thread's namespace. Unlike a redirect, tproxy
// tracks no connections, so a guest cannot crowd the table that the kernel shares between namespaces.
func intercept() error {
	conn, err := nftables.New(nftables.AsLasting())
	if err != nil {
		return fmt.Errorf("open nftables: %w", err)
	}
	// Closing waits for a grace period of the kernel's.
	defer func() { go conn.CloseLasting() }() //nolint:errcheck // The rules are in force by then.

	table := conn.AddTable(&nftables.Table{Family: nftables.TableFamilyIPv4, Name: "glovebox"})
	chain := conn.AddChain(&nftables.Chain{
		Table: table, Name: "guest", Type: nftables.ChainTypeFilter,
		Hooknum: nftables.ChainHookPrerouting, Priority: nftables.ChainPriorityMangle,
	})
	equals := func(value ...byte) expr.Any { return &expr.Cmp{Op: expr.CmpOpEq, Register: 1, Data: value} }
	var (
		protocol        = &expr.Meta{Key: expr.MetaKeyL4PROTO, Register: 1}
		destination     = &expr.Payload{DestRegister: 1, Base: expr.PayloadBaseNetworkHeader, Offset: 16, Len: 4}
		destinationPort = &expr.Payload{DestRegister: 1, Base: expr.PayloadBaseTransportHeader, Offset: 2, Len: 2}
		accept          = &expr.Verdict{Kind: expr.VerdictAccept}
		toProxy         = []expr.Any{
			&expr.Immediate{Register: 1, Data: net.ParseIP(proxyIP).To4()},
			&expr.Immediate{Register: 2, Data: binaryutil.BigEndian.PutUint16(proxyPort)},
			&expr.TProxy{Family: unix.NFPROTO_IPV4, TableFamily: unix.NFPROTO_IPV4, RegAddr: 1, RegPort: 2},
			accept,
		}
	)
	for _, rule := range [][]expr.Any{
		append([]expr.Any{protocol, equals(unix.IPPROTO_TCP), destinationPort, equals(0, dnsPort)}, toProxy...),
		// The guest daemon's answers.
		{destination, equals(hostIP.To4()...), accept},
		append([]expr.Any{protocol, equals(unix.IPPROTO_TCP)}, toProxy...),
		// Every address is local here, so a ping to anywhere would seem to work.
		{protocol, equals(unix.IPPROTO_ICMP), &expr.Reject{Type: unix.NFT_REJECT_ICMP_UNREACH, Code: icmpProhibited}},
	} {
		conn.AddRule(&nftables.Rule{Table: table, Chain: chain, Exprs: rule})
	}
	if err := conn.Flush(); err != nil {
		return fmt.Errorf("add nftables rules, which needs the kernel's nft_tproxy and nft_reject_ipv4: %w", err)
	}
	return nil
}

const icmpProhibited = 13

// Listen opens the sockets that get the guest's TCP, and its DNS over UDP, wherever it sends them. A connection's local
// address is the one that the guest dialled. Until they are open, and once they are closed, the guest is refused.
func (l *Link) Listen() (streams net.Listener, queries *net.UDPConn, err error) {
	err = l.inside(func() error {
		streams, err = withOption(unix.IP_TRANSPARENT).Listen(context.Background(), "tcp4", net.JoinHostPort(proxyIP, strconv.Itoa(proxyPort)))
		if err != nil {
			return err
		}
		// An answer must come from the address that was asked.
		packets, err := withOption(unix.IP_PKTINFO).ListenPacket(context.Background(), "udp4", ":"+strconv.Itoa(dnsPort))
		if err != nil {
			return errors.Join(err, streams.Close())
		}
		queries = packets.(*net.UDPConn)
		return nil
	})
	return streams, queries, err
}

func withOption(option int) *net.ListenConfig {
	config := &net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) error {
		var refused error
		err := raw.Control(func(fd uintptr) { refused = unix.SetsockoptInt(int(fd), unix.SOL_IP, option, 1) })
		return errors.Join(err, refused)
	}}
	config.SetMultipathTCP(false)
	return config
}
