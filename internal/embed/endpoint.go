package embed

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/knack/knack/internal/clip"
)

const (
	batchSize      = 32 // the most that Text Embeddings Inference takes by default
	maxTextBytes   = 1000
	maxReplyBytes  = 32 << 20
	requestTimeout = 30 * time.Second
	maxAttempts    = 3
	maxWait        = 10 * time.Second
	// An endpoint that timed out is left alone for a while, so that not every
	// request waits for it.
	restAfterTimeout = time.Minute
)

// endpoint is a server that answers OpenAI's POST /embeddings.
type endpoint struct {
	url, model, key string
	timedOut        atomic.Pointer[time.Time]
}

func newEndpoint(o Options) *endpoint {
	base := strings.TrimSuffix(strings.TrimRight(o.Endpoint, "/"), "/embeddings")
	return &endpoint{url: base + "/embeddings", model: o.Model, key: o.Key}
}

func (e *endpoint) embed(ctx context.Context, texts []string) (vectors [][]float32, err error) {
	if at := e.timedOut.Load(); at != nil && time.Since(*at) < restAfterTimeout {
		return nil, fmt.Errorf("%w: the endpoint timed out a moment ago", ErrUnavailable)
	}
	for batch := range slices.Chunk(texts, batchSize) {
		some, err := e.embedBatch(ctx, batch)
		if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
			e.timedOut.Store(new(time.Now()))
		}
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
		}
		vectors = append(vectors, some...)
	}
	if slices.ContainsFunc(vectors, func(v []float32) bool { return len(v) == 0 || len(v) != len(vectors[0]) }) {
		return nil, fmt.Errorf("%w: the endpoint's vectors are missing or differ in length", ErrUnavailable)
	}
	return vectors, nil
}

func (e *endpoint) embedBatch(ctx context.Context, texts []string) ([][]float32, error) {
	input := make([]string, len(texts))
	for i, text := range texts {
		input[i] = clip.End(text, maxTextBytes)
	}
	body, err := json.Marshal(map[string]any{"model": e.model, "input": input})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	response, err := e.post(ctx, body)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK { // the body is left out, since it may quote the key
		return nil, fmt.Errorf("the endpoint answered %s", response.Status)
	}
	return decodeVectors(io.LimitReader(response.Body, maxReplyBytes), len(texts))
}

// post sends a request, and sends it again when it is turned away for a short while.
func (e *endpoint) post(ctx context.Context, body []byte) (*http.Response, error) {
	for attempt := 1; ; attempt++ {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		request.Header.Set("Content-Type", "application/json")
		if e.key != "" {
			request.Header.Set("Authorization", "Bearer "+e.key)
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil || response.StatusCode != http.StatusTooManyRequests || attempt == maxAttempts {
			return response, err
		}
		wait := time.Duration(attempt) * time.Second
		if seconds, err := strconv.Atoi(response.Header.Get("Retry-After")); err == nil {
			wait = time.Duration(seconds) * time.Second
		}
		if wait > maxWait {
			return response, nil
		}
		response.Body.Close()
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
}

func decodeVectors(body io.Reader, count int) ([][]float32, error) {
	type item struct {
		Index     int       `json:"index"`
		Embedding []float32 `json:"embedding"`
	}
	var reply struct {
		Data []item `json:"data"`
	}
	if err := json.NewDecoder(body).Decode(&reply); err != nil {
		return nil, fmt.Errorf("the endpoint's reply: %w", err)
	}
	if len(reply.Data) != count {
		return nil, fmt.Errorf("the endpoint gave %d vectors for %d texts", len(reply.Data), count)
	}
	slices.SortStableFunc(reply.Data, func(a, b item) int { return a.Index - b.Index })
	vectors := make([][]float32, count)
	for i, item := range reply.Data {
		vectors[i] = item.Embedding
	}
	return vectors, nil
}
