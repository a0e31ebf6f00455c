package glovebox

import (
	"context"
	"iter"
)

// RunCode runs a cell of Python in a sandbox of the template "code". Variables last from cell to cell, and across
// forks. A cell that fails is a result with an Error, not an error.
func (s *Sandbox) RunCode(ctx context.Context, code string, options ...CallOption) (*CodeExecution, error) {
	return s.ExecCode(ctx, CodeRequest{Code: code}, options...)
}

// ExecCode is RunCode with every setting, such as another language or context.
func (s *Sandbox) ExecCode(ctx context.Context, request CodeRequest, options ...CallOption) (*CodeExecution, error) {
	return s.api.RunCode(ctx, s.ID, request, options...)
}

// StreamCode goes through what a cell gives, up to the event "end". Each loop over the result runs the cell once,
// however often the connection breaks.
func (s *Sandbox) StreamCode(ctx context.Context, request CodeRequest, options ...CallOption) iter.Seq2[CodeEvent, error] {
	return s.api.StreamCode(ctx, s.ID, StreamCodeParams{}, request, options...)
}
