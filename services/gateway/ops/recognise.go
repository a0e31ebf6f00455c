package ops

import "context"

// Recognise fails unless a credential is good. It is for an adapter whose work then passes through Authenticate, and so
// counts no request.
func (s *Service) Recognise(ctx context.Context, credential Credential) error {
	_, err := s.judge(ctx, credential)
	return err
}
