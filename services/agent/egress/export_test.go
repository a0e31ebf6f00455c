package egress

import "io"

// WithoutUpstreamBytes is the filter that the proxy puts before the standard log.
func WithoutUpstreamBytes(log io.Writer) io.Writer { return withoutUnsolicited{log} }
