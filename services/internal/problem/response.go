package problem

import "net/http"

// CodeOf returns the code of the problem in another service's answer, or "", without reading the body.
func CodeOf(response *http.Response) Code { return Code(response.Header.Get(codeHeader)) }
