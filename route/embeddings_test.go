package route_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/knack/knack/route"
)

// embedder serves vectors that know one thing: rain is weather.
type embedder struct {
	texts atomic.Int32
	down  atomic.Bool
}

func (e *embedder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct{ Input []string }
	if e.down.Load() || r.Header.Get("Authorization") != "Bearer key" || json.NewDecoder(r.Body).Decode(&request) != nil {
		http.Error(w, "no", http.StatusServiceUnavailable)
		return
	}
	var data []map[string]any
	for i, text := range request.Input {
		vector := []float32{0, 1}
		if strings.Contains(text, "rain") || strings.Contains(text, "weather") {
			vector = []float32{1, 0}
		}
		data = append(data, map[string]any{"index": i, "embedding": vector})
	}
	e.texts.Add(int32(len(data)))
	_ = json.NewEncoder(w).Encode(map[string]any{"data": data})
}

func TestAnEndpointEmbedsEachSkillOnce(t *testing.T) {
	service := &embedder{}
	server := httptest.NewServer(service)
	defer server.Close()
	t.Setenv("EMBED_KEY", "key")
	options := route.Options{CacheDir: t.TempDir()}
	options.Embeddings = route.Embeddings{Endpoint: server.URL, KeyEnv: "EMBED_KEY"}
	require.Equal(t, "weather", open(t, libraryOf(office), options).ask("rain?").Candidates[0].Name)

	changed := maps.Clone(office)
	changed["book-flight"] = "Books a plane ticket."
	service.texts.Store(0)
	r := open(t, libraryOf(changed), options)
	require.EqualValues(t, 2, service.texts.Load(), "the changed skill's name and sentence")

	service.down.Store(true)
	d := r.ask("Book a plane ticket")
	require.Equal(t, []string{"book-flight"}, d.Skills)
	require.False(t, d.Embeddings)
	require.Contains(t, d.Fallback, "503")

	// A damaged cache is computed again.
	service.down.Store(false)
	files, err := filepath.Glob(filepath.Join(options.CacheDir, "vectors", "*", "*"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		require.NoError(t, os.Truncate(file, 40))
	}
	require.Equal(t, "weather", open(t, libraryOf(office), options).ask("rain?").Candidates[0].Name)
}

func TestOfflineTheRouterRanksByWordsAndSaysSo(t *testing.T) {
	hub := httptest.NewServer(http.NotFoundHandler())
	hub.Close()
	t.Setenv("HF_ENDPOINT", hub.URL)
	t.Setenv("HF_HOME", t.TempDir())
	d := open(t, libraryOf(office), route.Options{CacheDir: t.TempDir()}).ask("Give me the weather forecast")
	require.Equal(t, []string{"weather"}, d.Skills)
	require.False(t, d.Embeddings)
	require.Contains(t, d.Fallback, "unavailable")
}

func TestAModelFolderThatIsWrongIsAnError(t *testing.T) {
	options := route.Options{CacheDir: t.TempDir()}
	options.Embeddings.Folder = t.TempDir()
	_, err := route.New(t.Context(), libraryOf(office), options)
	require.ErrorContains(t, err, options.Embeddings.Folder)
}
