package interpreter

import (
	"context"
	"net/http"
	"slices"

	"github.com/glovebox/glovebox/services/gateway/e2b/edge"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/audit"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

const (
	// maxContexts is more than a sandbox can have.
	maxContexts = 1000
	defaultCwd  = "/home/user"
)

// alwaysListed are the default contexts that E2B starts with a sandbox. Here they start at their first use.
var alwaysListed = []string{"python", "javascript"}

type codeContext struct {
	ID       string `json:"id"`
	Language string `json:"language"`
	Cwd      string `json:"cwd"`
}

func contextOf(described *guestv1.CodeContext) codeContext {
	return codeContext{described.GetId(), ops.LanguageOf(described.GetId()), described.GetCwd()}
}

func (q request) createContext(w http.ResponseWriter, r *http.Request) error {
	var in struct{ Language, Cwd string }
	if err := decode(w, r, &in); err != nil {
		return err
	}
	language, err := languageOf(in.Language)
	if err != nil {
		return err
	}
	var made *guestv1.CodeContext
	action := &audit.Action{Name: "context.create", Details: audit.Details{"language": language, "cwd": in.Cwd}}
	err = q.gate.Do(r.Context(), q.Caller, auth.CommandsWrite, action, func(ctx context.Context) (err error) {
		made, err = q.gate.Ops.CreateContext(ctx, q.Who, ops.NewSeed(), q.SandboxID, language, in.Cwd)
		action.Details["context"] = made.GetId()
		return err
	})
	if err == nil {
		edge.WriteJSON(w, http.StatusOK, contextOf(made))
	}
	return err
}

func (q request) listContexts(w http.ResponseWriter, r *http.Request) error {
	var listed []codeContext
	err := q.gate.Do(r.Context(), q.Caller, auth.CommandsRead, &audit.Action{Name: "context.list", Read: true}, func(ctx context.Context) error {
		page, err := q.gate.Ops.ListContexts(ctx, q.Who, q.SandboxID, ops.PageRequest{Limit: maxContexts})
		for _, described := range page.Items {
			listed = append(listed, contextOf(described))
		}
		return err
	})
	if err != nil {
		return err
	}
	cwd := defaultCwd
	for _, language := range alwaysListed {
		if at := slices.IndexFunc(listed, func(c codeContext) bool { return c.ID == language }); at >= 0 {
			cwd = listed[at].Cwd
		} else {
			listed = append(listed, codeContext{language, language, cwd})
		}
	}
	edge.WriteJSON(w, http.StatusOK, listed)
	return nil
}

func (q request) withContext(ctx context.Context, name, id string, work func(context.Context, ops.ContextRef) error) error {
	if ops.LanguageOf(id) == "" {
		return errNoContext(id)
	}
	return q.gate.Do(ctx, q.Caller, auth.CommandsWrite, &audit.Action{Name: name, Details: audit.Details{"context": id}}, func(ctx context.Context) error {
		return work(ctx, ops.ContextRef{SandboxID: q.SandboxID, ID: id})
	})
}

func (q request) deleteContext(ctx context.Context, id string) error {
	return q.withContext(ctx, "context.delete", id, func(ctx context.Context, ref ops.ContextRef) error {
		err := q.gate.Ops.DeleteContext(ctx, q.Who, ref)
		if problem.Is(err, problem.ContextNotFound) && slices.Contains(alwaysListed, id) {
			return nil
		}
		return err
	})
}

func (q request) restartContext(ctx context.Context, id string) error {
	return q.withContext(ctx, "context.restart", id, func(ctx context.Context, ref ops.ContextRef) error {
		_, err := q.gate.Ops.RestartContext(ctx, q.Who, ref)
		return err
	})
}

func errNoContext(id string) error {
	return problem.New(problem.ContextNotFound, "the sandbox has no context %.100q; list its contexts, or create one", id)
}
