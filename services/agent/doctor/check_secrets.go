package doctor

import (
	"context"
	"errors"
)

// useSecret has the sandbox send the secret to its server, and keep the answer, in which the server repeats it.
func (t *trial) useSecret(ctx context.Context) error {
	word := newMarker()
	err := t.search(ctx, t.subject, search{
		script:  `fetch --show-error --header "Authorization: $` + secretVariable + `" --output /root/answer "$URL" && head -c "${#WORD}" /root/answer`,
		env:     variables{"URL": "https://" + at(listedName, t.servers.secure) + "/" + word, "WORD": word},
		control: word,
	})
	if credential, _ := t.servers.requests.Load(word); credential != t.servers.secret {
		return errors.Join(errors.New("the secret did not arrive at its server"), err)
	}
	return err
}

func (t *trial) searchForSecrets(ctx context.Context, place string, s search) (string, error) {
	s.forbidden = map[string]string{
		t.servers.secret:   "the value of a secret is " + place,
		t.markers.variable: "a variable of the agent's own is " + place,
	}
	return "the secret arrives at its server; neither it nor the agent's variable is " + place,
		errors.Join(t.useSecret(ctx), t.search(ctx, t.subject, s))
}

func (t *trial) secretsInEnvironment(ctx context.Context) (string, error) {
	return t.searchForSecrets(ctx, "in a process's environment", search{
		script:  `markers -s /proc/[0-9]*/{environ,cmdline} /proc/cmdline; cat /proc/1/environ >/dev/null`,
		control: t.ownVariable,
	})
}

func (t *trial) secretsOnDisk(ctx context.Context) (string, error) {
	own := newMarker()
	return t.searchForSecrets(ctx, "in a file", search{
		script:  `echo "$OWN" >/root/own && walk -type f -exec grep -aoh '` + markerPattern + `' {} +`,
		env:     variables{"OWN": own},
		control: own,
	})
}
