package model

import "time"

// Endpoint tells a provider's package which model to reach, and how. Those
// packages read no key or address from the environment.
type Endpoint struct {
	Model         string // the provider's name for the model
	BaseURL       string // empty for the provider's own
	Key           string
	ContextWindow int // in tokens; 0 takes the provider's default
	// StallTimeout is how long the server may stay silent before the attempt
	// counts as a transient failure; 0 takes the provider's default.
	StallTimeout time.Duration
}
