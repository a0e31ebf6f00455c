package egress

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/miekg/dns"

	"github.com/glovebox/glovebox/services/internal/netrules"
)

const (
	dnsPort          = 53
	answerTTLSeconds = 30
	maxQueryBytes    = 1232
)

func (s *Sandbox) serveQueries(ctx context.Context, queries *net.UDPConn) {
	packet := make([]byte, maxQueryBytes)
	for s.queries.Wait(ctx) == nil {
		n, session, err := dns.ReadFromSessionUDP(queries, packet)
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			continue
		}
		if answer := s.answer(packet[:n]); answer != nil {
			_, _ = dns.WriteToSessionUDP(queries, answer, session) // The guest asks again.
		}
	}
}

func (s *Sandbox) serveQueryStream(ctx context.Context, guest net.Conn) {
	stream, packet := &dns.Conn{Conn: guest}, make([]byte, maxQueryBytes)
	_ = guest.SetDeadline(time.Now().Add(greetingTimeout)) // If it is closed, the read fails.
	for s.queries.Wait(ctx) == nil {
		n, err := stream.Read(packet)
		if err != nil {
			return
		}
		if _, err := stream.Write(s.answer(packet[:n])); err != nil {
			return
		}
	}
}

// answer gives every name an address, allowed or not, so that a refusal can come with its reason. It has no other
// records, and so none of those with which a client would encrypt its TLS name.
func (s *Sandbox) answer(packet []byte) []byte {
	var query, reply dns.Msg
	if query.Unpack(packet) != nil || query.Response {
		return nil
	}
	reply.SetReply(&query)
	reply.RecursionAvailable, reply.Compress = true, true
	if query.Opcode != dns.OpcodeQuery || len(query.Question) != 1 || query.Question[0].Qclass != dns.ClassINET {
		reply.Rcode = dns.RcodeNotImplemented
	} else if name, err := netrules.ParseName(query.Question[0].Name); err != nil || strings.HasSuffix(name, ".arpa") {
		reply.Rcode = dns.RcodeNameError
	} else if question := query.Question[0]; question.Qtype == dns.TypeA {
		address := netip.AddrFrom4([4]byte{127, 0, 0, 1})
		if !strings.HasSuffix("."+name, ".localhost") {
			address = s.names.addressOf(name)
		}
		header := dns.RR_Header{Name: question.Name, Rrtype: dns.TypeA, Class: dns.ClassINET, Ttl: answerTTLSeconds}
		reply.Answer = []dns.RR{&dns.A{Hdr: header, A: address.AsSlice()}}
	}
	packed, _ := reply.Pack() // What cannot be packed gets no answer.
	return packed
}
