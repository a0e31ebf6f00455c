// Package storeurl keeps the password in a store's URL out of errors.
package storeurl

import (
	"errors"
	"net/url"
	"strings"
)

// Explain returns a client library's refusal of an address, unless that may quote the password. A character that was
// not escaped turns the password into a port, a path or a parameter, which no library hides.
func Explain(address string, refusal error) error {
	parsed, err := url.Parse(address)
	if strings.Contains(address, "://") && strings.Contains(address, "@") &&
		(err != nil || strings.Contains(parsed.Path+parsed.RawQuery+parsed.Fragment, "@")) {
		return errors.New("it is not a valid URL; percent-encode its user and password, such as %2F for a slash")
	}
	return refusal
}
