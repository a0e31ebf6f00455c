package rest

import (
	"cmp"
	"context"
	"time"

	"github.com/glovebox/glovebox/services/gateway/api"
)

func (s *server) CreateSignInLink(ctx context.Context, request api.CreateSignInLinkRequestObject) (api.CreateSignInLinkResponseObject, error) {
	link, err := s.ops.CreateSignInLink(ctx, who(ctx), request.User, time.Duration(request.Body.TTLSeconds)*time.Second)
	asked, scheme := exchangeOf(ctx).request, "http://"
	if s.overHTTPS(asked) {
		scheme = "https://"
	}
	url := link.URL(cmp.Or(s.config.PublicURL, scheme+asked.Host))
	return api.CreateSignInLink201JSONResponse{URL: url, Secret: link.Secret, ExpiresAt: link.ExpiresAt.UTC()}, err
}

func (s *server) SignInWithLink(ctx context.Context, request api.SignInWithLinkRequestObject) (api.SignInWithLinkResponseObject, error) {
	session, err := s.ops.SignInWithLink(ctx, request.Body.Secret)
	if err != nil {
		return nil, err
	}
	s.welcome(ctx, session)
	me, err := s.describe(ctx, session)
	return api.SignInWithLink201JSONResponse(me), err
}
