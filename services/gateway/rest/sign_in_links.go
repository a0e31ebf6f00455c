package rest

import (
	"context"
	"time"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/origin"
)

func (s *server) CreateSignInLink(ctx context.Context, request api.CreateSignInLinkRequestObject) (api.CreateSignInLinkResponseObject, error) {
	link, err := s.ops.CreateSignInLink(ctx, who(ctx), request.User, time.Duration(request.Body.TTLSeconds)*time.Second)
	url := link.URL(origin.URL(exchangeOf(ctx).request, s.config.PublicURL))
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
