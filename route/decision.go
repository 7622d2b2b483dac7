package route

// Request is one turn of a conversation.
type Request struct {
	Text     string
	Active   []string // the skills of the turn before, which a follow-up keeps
	Previous string   // the request of the turn before
	Filter   Filter
}

// Outcome says what a harness should do with a [Decision].
type Outcome string

// The outcomes of routing.
const (
	Sure     Outcome = "sure"      // preload Skills
	Unsure   Outcome = "unsure"    // offer the Candidates
	None     Outcome = "none"      // no skill fits
	FollowUp Outcome = "follow-up" // Skills are the active ones, kept
)

// Candidate is a skill and the estimated chance that it is the right one.
type Candidate struct {
	Name  string  `json:"name"`
	Score float64 `json:"score"`
}

// Decision is where a request should go, and why.
type Decision struct {
	Skills     []string    `json:"skills"`     // to preload, or kept for a follow-up
	Candidates []Candidate `json:"candidates"` // the best ten, best first, whatever the outcome
	Outcome    Outcome     `json:"outcome"`
	Reason     string      `json:"reason"`
	Embeddings bool        `json:"embeddings"` // whether meaning counted, as well as words
	// Fallback says why embeddings were not used.
	Fallback string `json:"fallback,omitempty"`

	vetoed bool // by the library's _none list, whatever the scores
}

func (d Decision) best() Candidate {
	if len(d.Candidates) == 0 {
		return Candidate{}
	}
	return d.Candidates[0]
}
