package rpc

import "sync"

var issued sync.Map

// OpenAuthority is NewAuthority, for tests.
func OpenAuthority(string) (*Authority, error) { return NewAuthority() }

// Issue keeps an identity for LoadIdentity, for tests.
func (a *Authority) Issue(dir string, peer Peer) error {
	issued.Store(dir, a.Identity(peer, CertificateLifetime))
	return nil
}

// LoadIdentity returns what Issue kept, for tests.
func LoadIdentity(dir string) (*Identity, error) {
	identity, _ := issued.Load(dir)
	return identity.(*Identity), nil
}
