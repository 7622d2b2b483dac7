package wire

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/knack/knack/model"
)

// ErrUnfinished is the failure of a stream that ends before its reply does.
var ErrUnfinished = errors.New("the stream ended early")

var errUnreachable = errors.New("cannot reach the server")

// No status or code marks an overflow on every server, so their words decide.
var overflow = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)context[ _](length|window|size|limit)|maximum (context|prompt|model) length|` +
		`(prompt|input) (is )?too long|input token count.*exceeds|exceeded model token limit|reduce the length of the messages`)
})

// serverError is what a server said about a failure.
type serverError struct {
	status  int // 0 in mid-stream
	message string
}

func (e *serverError) Error() string {
	if e.status == 0 {
		return e.message
	}
	return fmt.Sprintf("HTTP %d: %s", e.status, cmp.Or(e.message, http.StatusText(e.status)))
}

// Failure classifies an error's body. The status is 0 for one in mid-stream.
func Failure(status int, body string) *model.Error {
	detail := gjson.Parse(body)
	if detail.IsArray() { // Gemini
		detail = detail.Get("0")
	}
	if inner := detail.Get("error"); inner.IsObject() {
		detail = inner
	}
	message := cmp.Or(detail.Get("message").String(), detail.Get("error").Str, detail.Get("detail").String(), strings.TrimSpace(body))
	labels := detail.Get("code").String() + " " + detail.Get("type").Str
	failure := &model.Error{Err: &serverError{status: status, message: message}}
	failure.RetryAfter, _ = time.ParseDuration(detail.Get("details.#.retryDelay|0").Str) // Gemini

	switch code := cmp.Or(status, int(detail.Get("code").Int())); {
	case strings.Contains(labels, "insufficient_quota"):
		failure.Kind = model.Rejected
	case code == http.StatusTooManyRequests, code == http.StatusRequestTimeout, code == http.StatusConflict:
		failure.Kind = model.Transient
	case code == http.StatusRequestEntityTooLarge, overflow().MatchString(labels + " " + message):
		failure.Kind = model.Overflow
	case code >= 500 && code != http.StatusNotImplemented, code == 0 && !strings.Contains(labels, "invalid"):
		failure.Kind = model.Transient
	}
	return failure
}

// Refuses reports whether err is a refusal, before any reply, that names one of
// the lower-case words.
func Refuses(err error, words ...string) bool {
	said, ok := errors.AsType[*serverError](err)
	if !ok || (said.status != http.StatusBadRequest && said.status != http.StatusUnprocessableEntity) {
		return false
	}
	message := strings.ToLower(said.message)
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(message, word) })
}

// adviceFor gives the next step after a failure that no request would get past.
func adviceFor(err error) string {
	said, _ := errors.AsType[*serverError](err)
	switch {
	case errors.Is(err, errUnreachable):
		return "Check that the server is running and that the base URL is right."
	case said != nil && said.status == http.StatusUnauthorized:
		return "Check the provider's API key."
	case said != nil && said.status == http.StatusNotFound:
		return "Check the model's name and the base URL. A chat-completions server takes compat/NAME, and its URL usually ends in /v1."
	}
	return ""
}

func retryAfter(header http.Header) time.Duration {
	if wait, err := time.ParseDuration(header.Get("Retry-After-Ms") + "ms"); err == nil {
		return wait
	}
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil {
		return time.Duration(min(seconds, 1e9) * float64(time.Second))
	}
	if when, err := http.ParseTime(value); err == nil {
		return time.Until(when)
	}
	return 0
}
