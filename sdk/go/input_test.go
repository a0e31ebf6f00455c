package glovebox

import (
	"bytes"
	"encoding/json"
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

// late gives an answer once the bubble's clock has moved on.
func late(by time.Duration, give answer) answer {
	return func() (*http.Response, error) {
		<-time.After(by)
		return give()
	}
}

func TestInputGoesInBlocksThatSuitItsReader(t *testing.T) {
	quick := reply(204, "")
	slow := late(time.Minute, quick)
	for name, c := range map[string]struct {
		answers   []answer
		kibibytes []int
	}{
		"quick":        {[]answer{quick}, []int{64, 4, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 1024}},
		"slow":         {[]answer{quick, slow}, []int{64, 4, 4, 4, 4}},
		"slow a while": {[]answer{quick, quick, quick, quick, slow, quick}, []int{64, 4, 4, 8, 16, 4, 4, 8}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var data, got []byte
				for i, size := range c.kibibytes {
					data = append(data, bytes.Repeat([]byte{byte(i)}, size<<10)...)
				}
				client, server := scripted(t, c.answers...)
				written, err := client.Sandbox("s").Process("p").Stdin(t.Context()).Write(data)
				is(t, err, nil)
				var sizes []int
				for _, body := range server.bodies {
					var request struct{ Data []byte }
					is(t, json.Unmarshal([]byte(body), &request), nil)
					got, sizes = append(got, request.Data...), append(sizes, len(request.Data)>>10)
				}
				equal(t, sizes, c.kibibytes)
				equal(t, written == len(data) && bytes.Equal(got, data), true)
			})
		})
	}
}

func TestInputThatWaitedInVainSaysSoAndIsNotSentAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, server := scripted(t, late(15*time.Minute, refuse(502, "runtime_failed")))
		_, err := client.Sandbox("s").Process("p").Stdin(t.Context()).Write([]byte("data"))
		is(t, err, ErrRuntimeFailed)
		says(t, err, "had not read its input after 15m")
		equal(t, len(server.requests), 1)
	})
}
