package rest

import "github.com/glovebox/glovebox/services/gateway/ops"

// each converts a list. The result is never nil, so it is never null in JSON.
func each[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func retyped[To, From ~string](names []From) []To {
	return each(names, func(name From) To { return To(name) })
}

func nextCursor[T any](page ops.Page[T]) *string {
	if page.Next == "" {
		return nil
	}
	return &page.Next
}
