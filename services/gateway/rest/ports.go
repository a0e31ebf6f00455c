package rest

import (
	"context"
	"time"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/gateway/ops"
)

func (s *server) ListPorts(ctx context.Context, request api.ListPortsRequestObject) (api.ListPortsResponseObject, error) {
	ports, err := s.ops.ListPorts(ctx, who(ctx), request.Sandbox)
	return api.ListPorts200JSONResponse{Items: each(ports, s.portOf)}, err
}

func (s *server) GetPort(ctx context.Context, request api.GetPortRequestObject) (api.GetPortResponseObject, error) {
	port, err := s.ops.GetPort(ctx, who(ctx), ops.PortRef{SandboxID: request.Sandbox, Port: request.Port})
	return api.GetPort200JSONResponse(s.portOf(port)), err
}

func (s *server) SharePort(ctx context.Context, request api.SharePortRequestObject) (api.SharePortResponseObject, error) {
	port, err := s.ops.SharePort(ctx, who(ctx), ops.PortRef{SandboxID: request.Sandbox, Port: request.Port})
	return api.SharePort200JSONResponse(s.portOf(port)), err
}

func (s *server) UnsharePort(ctx context.Context, request api.UnsharePortRequestObject) (api.UnsharePortResponseObject, error) {
	return api.UnsharePort204Response{}, s.ops.UnsharePort(ctx, who(ctx), ops.PortRef{SandboxID: request.Sandbox, Port: request.Port})
}

func (s *server) CreatePortLink(ctx context.Context, request api.CreatePortLinkRequestObject) (api.CreatePortLinkResponseObject, error) {
	at := ops.PortRef{SandboxID: request.Sandbox, Port: request.Port}
	made, err := s.ops.CreatePortLink(ctx, pass(ctx), seed(ctx), at, time.Duration(request.Body.TTLSeconds)*time.Second)
	if err != nil {
		return nil, err
	}
	link := linkOf(at, made.Token)
	link.Secret, link.URL = made.Secret, s.config.Services.LinkURL(at, made.Secret)
	return api.CreatePortLink201JSONResponse(link), nil
}

func (s *server) ListPortLinks(ctx context.Context, request api.ListPortLinksRequestObject) (api.ListPortLinksResponseObject, error) {
	at := ops.PortRef{SandboxID: request.Sandbox, Port: request.Port}
	page, err := s.ops.ListPortLinks(ctx, who(ctx), at, ops.PageRequest(request.Params))
	links := each(page.Items, func(token db.Token) api.PortLink { return linkOf(at, token) })
	return api.ListPortLinks200JSONResponse{Items: links, NextCursor: nextCursor(page)}, err
}

func (s *server) RevokePortLink(ctx context.Context, request api.RevokePortLinkRequestObject) (api.RevokePortLinkResponseObject, error) {
	at := ops.PortRef{SandboxID: request.Sandbox, Port: request.Port}
	return api.RevokePortLink204Response{}, s.ops.RevokePortLink(ctx, who(ctx), at, request.Link)
}

func (s *server) portOf(port ops.Port) api.Port {
	shown := api.Port{Port: port.Port, Public: port.Public, SharedBy: port.SharedBy, SharedAt: port.SharedAt.UTC()}
	if url := s.config.Services.URL(port.PortRef); url != "" {
		shown.URL = &url
	}
	return shown
}

func linkOf(at ops.PortRef, token db.Token) api.PortLink {
	return api.PortLink{
		ID: token.ID, Port: at.Port, CreatedBy: token.Delegators[len(token.Delegators)-1],
		CreatedAt: token.CreatedAt.UTC(), ExpiresAt: token.ExpiresAt.UTC(),
	}
}
