package embed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/knack/knack/internal/hub"
)

// DefaultModel is the model that is downloaded when the options name none.
const DefaultModel = "sentence-transformers/all-MiniLM-L6-v2"

// retryAfter is how long a hub that was slow to fail is left alone.
const retryAfter = 10 * time.Minute

// ErrUnavailable marks a failure that may pass: a hub or an endpoint is out of reach.
var ErrUnavailable = errors.New("the embedding model is unavailable")

// Options say where vectors come from: Endpoint, else Folder, else the hub.
type Options struct {
	Model    string // a repository on the hub, or the name to ask Endpoint for
	Folder   string
	Endpoint string
	Key      string // for Endpoint

	CacheDir string
	Progress io.Writer // may be nil
}

// Open makes a model ready.
func Open(ctx context.Context, o Options) (*Space, error) {
	s := &Space{known: map[uint64]Vector{}}
	identity := o.Endpoint + "\n" + o.Model
	if o.Endpoint != "" {
		s.source = newEndpoint(o)
	} else {
		dir, err := modelFolder(ctx, o)
		if err != nil {
			return nil, err
		}
		e, err := loadEncoder(dir)
		if err != nil {
			return nil, err
		}
		_, readsChinese := e.tokenizer.ids["请"]
		s.source, s.englishOnly, identity = e, !readsChinese, e.model.fingerprint()
	}
	s.store = store(filepath.Join(o.CacheDir, "vectors", fmt.Sprintf("%016x", xxhash.Sum64String(identity))))
	if err := s.calibrate(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

// modelFolder returns the folder that holds the model's files, downloading them if need be.
func modelFolder(ctx context.Context, o Options) (string, error) {
	if o.Folder != "" {
		return o.Folder, nil
	}
	repo := cmp.Or(o.Model, DefaultModel)
	if path, ok := hub.Cached(hub.File{Repo: repo, Path: weightsFile}, o.CacheDir); ok {
		return filepath.Dir(path), nil
	}
	// Behind a firewall that drops packets, each run would wait for a timeout.
	marker := filepath.Join(o.CacheDir, "hub-unreachable")
	if info, err := os.Stat(marker); err == nil && time.Since(info.ModTime()) < retryAfter {
		return "", fmt.Errorf("%w: %w (it is tried again after %s, or when %s is deleted)",
			ErrUnavailable, hub.ErrOffline, retryAfter, marker)
	}
	began := time.Now()
	dir, err := download(ctx, repo, o)
	if errors.Is(err, hub.ErrOffline) && time.Since(began) > time.Second && os.MkdirAll(o.CacheDir, 0o700) == nil {
		_ = os.WriteFile(marker, nil, 0o600)
	}
	if err != nil && (o.Model == "" || !errors.Is(err, hub.ErrNotFound)) { // a name that the hub lacks is a mistake in the settings
		err = fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return dir, err
}

// download fetches the weights last, so that their presence stands for all the files.
func download(ctx context.Context, repo string, o Options) (dir string, err error) {
	for _, name := range []string{configFile, tokenizerFile, weightsFile} {
		path, err := hub.Download(ctx, hub.File{Repo: repo, Path: name}, o.CacheDir, o.Progress)
		if err != nil {
			return "", err
		}
		dir = filepath.Dir(path)
	}
	return dir, nil
}
