package dev

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/glovebox/glovebox/services/internal/rpc"
)

// trialLabel marks the sandboxes of a trial, so that a start can delete those that an interrupted one left.
const trialLabel = "glovebox-dev-trial"

// apiClient is as much of a client as a trial needs.
type apiClient struct {
	url, key string
}

// refusal is an answer in the API's error form.
type refusal struct {
	Code   string `json:"code"`
	Detail string `json:"detail"`
	status int
}

func (r *refusal) Error() string { return r.Code + ": " + r.Detail }

// isFull reports whether a create failed only because other sandboxes use up the host or the quota.
func isFull(err error) bool {
	refused, ok := errors.AsType[*refusal](err)
	return ok && (refused.Code == "no_capacity" || refused.Code == "quota_exceeded")
}

// The default client would send the key through the environment's proxy.
var httpClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 10 * time.Minute}

func (c apiClient) call(ctx context.Context, method, path string, body, answer any) error {
	var payload io.Reader
	if body != nil {
		encoded, err := json.Marshal(body)
		if err != nil {
			return err
		}
		payload = bytes.NewReader(encoded)
	}
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, payload)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+c.key)
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := httpClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		refused := &refusal{Code: response.Status, status: response.StatusCode}
		_ = json.NewDecoder(response.Body).Decode(refused) // The status alone will do.
		return refused
	}
	if answer == nil {
		return nil
	}
	return json.NewDecoder(response.Body).Decode(answer)
}

type sandbox struct {
	ID string `json:"id"`
}

// tryRuntimes returns those that are not broken, and warns of every failure.
func (s *stack) tryRuntimes(ctx context.Context, offered []offeredRuntime) ([]offeredRuntime, error) {
	var working []offeredRuntime
	for _, runtime := range offered {
		err := s.console.step("Trying a sandbox on "+runtime.Name, func() error { return s.api().try(ctx, runtime.Name) })
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err != nil {
			s.console.say("Warning: a sandbox on %s failed: %v", runtime.Name, err)
		}
		// The API must come up on a full host and whatever an admin has forbidden, since only it can change either.
		if refused, ok := errors.AsType[*refusal](err); err == nil || isFull(err) || ok && refused.status < http.StatusInternalServerError {
			working = append(working, runtime)
		}
	}
	if len(working) == 0 {
		return nil, s.folder.withLog(errors.New("no runtime works on this host: `gloveboxd doctor` says what each one needs"), string(rpc.Agent))
	}
	return working, nil
}

// try runs Python in a new sandbox, which proves the whole path and builds the runtime's caches.
func (c apiClient) try(ctx context.Context, runtime string) (err error) {
	defer func() {
		cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
		defer cancel()
		err = errors.Join(err, c.deleteTrials(cleanup))
	}()

	var created sandbox
	request := map[string]any{"runtime": runtime, "labels": map[string]string{trialLabel: "true"}}
	// After a crash, the sandboxes that died hold their room until the agent has reported them.
	for deadline := time.Now().Add(5 * time.Second); ; time.Sleep(pollInterval) {
		if err = c.call(ctx, http.MethodPost, "/v1/sandboxes", request, &created); !isFull(err) || time.Now().After(deadline) {
			break
		}
	}
	if err != nil {
		return err
	}

	var result struct {
		Stdout string `json:"stdout"`
		Stderr string `json:"stderr"`
	}
	command := map[string]any{"argv": []string{"python3", "-c", "print(6 * 7)"}}
	if err := c.call(ctx, http.MethodPost, "/v1/sandboxes/"+created.ID+"/exec", command, &result); err != nil {
		return err
	}
	if result.Stdout != "42\n" {
		return fmt.Errorf("a Python program that prints 42 printed %q, with the errors %q", result.Stdout, result.Stderr)
	}
	return nil
}

func (c apiClient) deleteTrials(ctx context.Context) error {
	var page struct {
		Items []sandbox `json:"items"`
	}
	if err := c.call(ctx, http.MethodGet, "/v1/sandboxes?label="+url.QueryEscape(trialLabel+"=true"), nil, &page); err != nil {
		return err
	}
	for _, trial := range page.Items {
		if err := c.call(ctx, http.MethodDelete, "/v1/sandboxes/"+trial.ID, nil, nil); err != nil {
			return err
		}
	}
	return nil
}
