package embed

import (
	"context"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"github.com/tphakala/simd/f32"
	"golang.org/x/sync/errgroup"
)

// Encoder runs a sentence encoder in process. It is safe for concurrent use.
type Encoder struct {
	tokenizer  *tokenizer
	model      *bert
	workspaces sync.Pool
}

// Load reads a sentence encoder from a folder.
func Load(dir string) (*Encoder, error) {
	e := &Encoder{workspaces: sync.Pool{New: func() any { return new(workspace) }}}
	var group errgroup.Group
	group.Go(func() (err error) {
		e.tokenizer, err = loadTokenizer(filepath.Join(dir, tokenizerFile))
		return err
	})
	group.Go(func() (err error) {
		e.model, err = loadBERT(dir)
		return err
	})
	return e, group.Wait()
}

// Embed returns for each text the mean of its tokens' vectors, at unit length.
func (e *Encoder) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	vectors := make([][]float32, len(texts))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, text := range texts {
		group.Go(func() (err error) {
			if err = ctx.Err(); err == nil {
				vectors[i], err = e.embed(text)
			}
			return err
		})
	}
	return vectors, group.Wait()
}

func (e *Encoder) embed(text string) ([]float32, error) {
	w := e.workspaces.Get().(*workspace)
	defer e.workspaces.Put(w)
	tokens, err := e.model.encode(e.tokenizer.tokenize(text), w)
	vector := make([]float32, e.model.width)
	for token := range slices.Chunk(tokens, len(vector)) {
		f32.Add(vector, vector, token)
	}
	f32.Normalize(vector, vector)
	return vector, err
}
