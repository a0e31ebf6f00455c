package ops

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

const (
	defaultLanguage = "python"
	// kernelStart is how long a guest waits for a kernel to start.
	kernelStart = 3 * time.Minute
)

func (s *Service) kernelTimeout() time.Duration { return kernelStart + s.config.AnswerTimeout }

// Languages are those that a context can have.
var Languages = []string{defaultLanguage, "javascript", "typescript", "bash"}

// LanguageOf returns a context's language, or "" if no context can have that id. An id begins with its language, so
// that command rules can be applied to a cell without asking the guest.
func LanguageOf(contextID string) string {
	for _, language := range Languages {
		if strings.HasPrefix(contextID, language) && ids.Valid(contextID) {
			return language
		}
	}
	return ""
}

// ContextRef names a context of the code interpreter.
type ContextRef struct{ SandboxID, ID string }

func (l *link) code() guestv1.CodeServiceClient {
	return guestv1.NewCodeServiceClient(l, l.url, l.options())
}

// CreateContext makes a context and waits for its kernel. Language and cwd may be empty.
func (s *Service) CreateContext(ctx context.Context, who auth.Principal, seed Seed, sandboxID, language, cwd string) (*guestv1.CodeContext, error) {
	language = cmp.Or(language, defaultLanguage)
	request := &guestv1.CreateContextRequest{Id: language + seed.id(0), Language: language, Cwd: cwd}
	d := delivery{who: who, scope: auth.CommandsWrite, sandboxID: sandboxID}
	created, err := call(ctx, s, d, s.kernelTimeout(), func(ctx context.Context, link *link) (*guestv1.CodeContext, error) {
		return link.code().CreateContext(ctx, request)
	})
	return checkContext(created, request.Id, err)
}

// ListContexts lists a sandbox's contexts, oldest first.
func (s *Service) ListContexts(ctx context.Context, who auth.Principal, sandboxID string, page PageRequest) (Page[*guestv1.CodeContext], error) {
	after, err := page.position(time.Time{})
	if err != nil {
		return Page[*guestv1.CodeContext]{}, err
	}
	d := delivery{who: who, scope: auth.CommandsRead, sandboxID: sandboxID, readOnly: true}
	response, err := call(ctx, s, d, s.config.AnswerTimeout, func(ctx context.Context, link *link) (*guestv1.ListContextsResponse, error) {
		return link.code().ListContexts(ctx, &guestv1.ListContextsRequest{})
	})
	if err != nil {
		return Page[*guestv1.CodeContext]{}, err
	}
	contexts := slices.DeleteFunc(response.Contexts, func(listed *guestv1.CodeContext) bool { return LanguageOf(listed.Id) == "" })
	return pageAfter(contexts, after, page, func(listed *guestv1.CodeContext) position {
		return position{listed.CreatedAt.AsTime().Truncate(time.Microsecond), listed.Id}
	}), nil
}

// InterruptContext ends a cell, or with no cellID the running one, and waits for that.
func (s *Service) InterruptContext(ctx context.Context, who auth.Principal, ref ContextRef, cellID string) error {
	d := delivery{who: who, scope: auth.CommandsWrite, sandboxID: ref.SandboxID}
	_, err := call(ctx, s, d, s.kernelTimeout(), func(ctx context.Context, link *link) (*guestv1.InterruptContextResponse, error) {
		return link.code().InterruptContext(ctx, &guestv1.InterruptContextRequest{Id: ref.ID, CellId: cellID})
	})
	return err
}

// RestartContext replaces a context's kernel, and waits for the new one.
func (s *Service) RestartContext(ctx context.Context, who auth.Principal, ref ContextRef) (*guestv1.CodeContext, error) {
	d := delivery{who: who, scope: auth.CommandsWrite, sandboxID: ref.SandboxID}
	restarted, err := call(ctx, s, d, s.kernelTimeout(), func(ctx context.Context, link *link) (*guestv1.CodeContext, error) {
		return link.code().RestartContext(ctx, &guestv1.RestartContextRequest{Id: ref.ID})
	})
	return checkContext(restarted, ref.ID, err)
}

// DeleteContext ends a context with its cells and processes.
func (s *Service) DeleteContext(ctx context.Context, who auth.Principal, ref ContextRef) error {
	d := delivery{who: who, scope: auth.CommandsWrite, sandboxID: ref.SandboxID}
	_, err := call(ctx, s, d, s.kernelTimeout(), func(ctx context.Context, link *link) (*guestv1.DeleteContextResponse, error) {
		return link.code().DeleteContext(ctx, &guestv1.DeleteContextRequest{Id: ref.ID})
	})
	return err
}

func checkContext(answered *guestv1.CodeContext, id string, err error) (*guestv1.CodeContext, error) {
	if err == nil && (answered.GetId() != id || LanguageOf(id) == "") {
		return nil, errMalformedAnswer
	}
	return answered, err
}
