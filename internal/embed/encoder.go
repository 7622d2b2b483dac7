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

// encoder runs a sentence encoder in process. It is safe for concurrent use.
type encoder struct {
	tokenizer  *tokenizer
	model      *bert
	workspaces sync.Pool
}

func loadEncoder(dir string) (*encoder, error) {
	e := &encoder{workspaces: sync.Pool{New: func() any { return new(workspace) }}}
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

// embed returns for each text the sum of its tokens' vectors.
func (e *encoder) embed(ctx context.Context, texts []string) ([][]float32, error) {
	vectors := make([][]float32, len(texts))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, text := range texts {
		group.Go(func() (err error) {
			if err = ctx.Err(); err == nil {
				vectors[i], err = e.embedOne(text)
			}
			return err
		})
	}
	return vectors, group.Wait()
}

func (e *encoder) embedOne(text string) ([]float32, error) {
	w := e.workspaces.Get().(*workspace)
	defer e.workspaces.Put(w)
	tokens, err := e.model.encode(e.tokenizer.tokenize(text), w)
	vector := make([]float32, e.model.width)
	for token := range slices.Chunk(tokens, len(vector)) {
		f32.Add(vector, vector, token)
	}
	return vector, err
}
