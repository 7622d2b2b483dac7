package embed

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

const (
	// maxTokens is the length of the texts that sentence encoders are trained on.
	maxTokens = 128
	// maxBytes is more text than maxTokens ever cover.
	maxBytes = 16 * maxTokens
	// maxPiece is longer, in bytes, than the pieces of any vocabulary.
	maxPiece = 64
)

// tokenizer cuts text into the pieces of a vocabulary, by WordPiece (BERT's
// way) or by Unigram (SentencePiece's, which multilingual models use).
type tokenizer struct {
	ids                  map[string]int32
	scores               []float64 // the log probability of each piece; nil for WordPiece
	lowercase            bool
	first, last, unknown int32
}

func loadTokenizer(path string) (*tokenizer, error) {
	var file struct {
		Normalizer struct{ Lowercase bool }
		Model      struct{ Vocab vocabulary }
	}
	if err := readJSON(path, &file); err != nil {
		return nil, err
	}
	t := &tokenizer{ids: file.Model.Vocab.ids, scores: file.Model.Vocab.scores, lowercase: file.Normalizer.Lowercase}
	special := []string{"[CLS]", "[SEP]", "[UNK]"}
	if t.scores != nil {
		special = []string{"<s>", "</s>", "<unk>"}
	}
	for i, id := range []*int32{&t.first, &t.last, &t.unknown} {
		var ok bool
		if *id, ok = t.ids[special[i]]; !ok {
			return nil, fmt.Errorf("%s: the vocabulary has no %s; it must be WordPiece or Unigram", path, special[i])
		}
	}
	return t, nil
}

type vocabulary struct {
	ids    map[string]int32
	scores []float64
}

// UnmarshalJSON reads WordPiece's {piece: id} or Unigram's [[piece, score]].
func (v *vocabulary) UnmarshalJSON(data []byte) error {
	v.ids = make(map[string]int32, len(data)/16)
	if data[0] == '{' {
		return json.Unmarshal(data, &v.ids)
	}
	var pairs [][2]any
	err := json.Unmarshal(data, &pairs)
	for id, pair := range pairs {
		piece, _ := pair[0].(string)
		score, _ := pair[1].(float64)
		v.ids[piece], v.scores = int32(id), append(v.scores, score)
	}
	return err
}

// tokenize returns the start of a text as at most maxTokens tokens.
func (t *tokenizer) tokenize(text string) []int32 {
	text = strings.ToValidUTF8(text[:min(len(text), maxBytes)], "")
	tokens := []int32{t.first}
	if t.scores == nil {
		for word := range strings.FieldsSeq(t.separate(text)) {
			tokens = t.appendWordPieces(tokens, word)
		}
	} else {
		for word := range strings.FieldsSeq(norm.NFKC.String(text)) {
			tokens = t.appendUnigrams(tokens, "▁"+word)
		}
	}
	return append(tokens[:min(len(tokens), maxTokens-1)], t.last)
}

// separate normalizes text as BERT does, with spaces around punctuation and
// Chinese characters.
func (t *tokenizer) separate(text string) string {
	if t.lowercase {
		text = norm.NFD.String(strings.ToLower(text))
	}
	var out strings.Builder
	for _, r := range text {
		switch {
		case unicode.IsPunct(r), r < 0x80 && unicode.IsSymbol(r), unicode.Is(unicode.Ideographic, r):
			out.WriteString(" " + string(r) + " ")
		case t.lowercase && unicode.Is(unicode.Mn, r), unicode.Is(unicode.C, r) && !unicode.IsSpace(r):
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

// appendWordPieces cuts a word greedily, longest piece first.
func (t *tokenizer) appendWordPieces(tokens []int32, word string) []int32 {
	before := len(tokens)
	for prefix := ""; word != ""; prefix = "##" {
		end := min(len(word), maxPiece)
		for ; end > 0; end-- {
			if id, ok := t.ids[prefix+word[:end]]; ok {
				tokens = append(tokens, id)
				break
			}
		}
		if end == 0 {
			return append(tokens[:before], t.unknown)
		}
		word = word[end:]
	}
	return tokens
}

// appendUnigrams cuts a word into its most probable pieces.
func (t *tokenizer) appendUnigrams(tokens []int32, word string) []int32 {
	const unknownScore = -100
	type cut struct {
		score float64
		start int
		id    int32
	}
	best := make([]cut, len(word)+1) // the best last piece of word[:i]
	for end := 1; end <= len(word); end++ {
		best[end] = cut{math.Inf(-1), end - 1, t.unknown}
		for start := max(0, end-maxPiece); start < end; start++ {
			id, score := t.unknown, unknownScore*float64(end-start)
			if known, ok := t.ids[word[start:end]]; ok {
				id, score = known, t.scores[known]
			}
			if score += best[start].score; score > best[end].score {
				best[end] = cut{score, start, id}
			}
		}
	}
	before := len(tokens)
	for end := len(word); end > 0; end = best[end].start {
		tokens = append(tokens, best[end].id)
	}
	slices.Reverse(tokens[before:])
	return tokens
}
