package route

import (
	"cmp"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/knack/knack/model"
)

// Settings are the router's part of knack.yaml, under routing. The zero value
// holds the defaults.
type Settings struct {
	// MaxSkills is the most skills that one request preloads: 1, or 2 by default.
	MaxSkills  int        `json:"max_skills,omitempty" yaml:"max_skills"`
	Thresholds Thresholds `json:"thresholds,omitzero"  yaml:"thresholds"`
	Embeddings Embeddings `json:"embeddings,omitzero"  yaml:"embeddings"`
	// Picker lets [Options.Model] choose from the shortlist when the router is unsure.
	Picker bool `json:"picker,omitempty" yaml:"picker"`
	// PickerModel is the PROVIDER/NAME that knack passes as that model, in place of its main one.
	PickerModel string `json:"picker_model,omitempty" yaml:"picker_model"`
}

// Thresholds turn the best candidate's score into an outcome. Each is above 0
// and at most 1; 0 takes the default.
type Thresholds struct {
	Preload   float64 `json:"preload"   yaml:"preload"`   // from here up, the outcome is Sure
	Shortlist float64 `json:"shortlist" yaml:"shortlist"` // below this, the outcome is None
}

var defaultThresholds = Thresholds{Preload: 0.7, Shortlist: 0.1}

func (t Thresholds) withDefaults() Thresholds {
	return Thresholds{cmp.Or(t.Preload, defaultThresholds.Preload), cmp.Or(t.Shortlist, defaultThresholds.Shortlist)}
}

// Embeddings says where vectors come from. With nothing set, they are computed
// in process by an open model that is downloaded once.
type Embeddings struct {
	// Off ranks by words alone, as does KNACK_EMBEDDINGS=off in the environment.
	Off bool `json:"off,omitempty" yaml:"off"`
	// Model is a Hugging Face repository or, with Endpoint, the name to ask for.
	Model string `json:"model,omitempty" yaml:"model"`
	// Folder holds a model's files, so that nothing is downloaded.
	Folder string `json:"folder,omitempty" yaml:"folder"`
	// Endpoint is the base URL of a server that answers POST /embeddings.
	Endpoint string `json:"endpoint,omitempty" yaml:"endpoint"`
	// KeyEnv names the environment variable that holds the endpoint's key.
	KeyEnv string `json:"key_env,omitempty" yaml:"key_env"`
}

func (e Embeddings) off() bool {
	return e.Off || strings.EqualFold(os.Getenv("KNACK_EMBEDDINGS"), "off")
}

// Validate reports the first setting that cannot work.
func (s Settings) Validate() error {
	t, e := s.Thresholds.withDefaults(), s.Embeddings
	switch {
	case s.MaxSkills < 0 || s.MaxSkills > 2:
		return errors.New("max_skills must be 1 or 2")
	case !(0 < t.Shortlist && t.Shortlist <= t.Preload && t.Preload <= 1):
		return errors.New("the thresholds must be above 0 and at most 1, with shortlist no higher than preload")
	case e.Folder != "" && e.Endpoint+e.Model != "":
		return errors.New("embeddings.folder holds the model, so it takes no model or endpoint beside it")
	case e.Endpoint != "" && !strings.HasPrefix(e.Endpoint, "http://") && !strings.HasPrefix(e.Endpoint, "https://"):
		return errors.New("embeddings.endpoint must start with http:// or https://")
	}
	return nil
}

// Options configure a [Router].
type Options struct {
	Settings
	CacheDir string      // holds models and indexes; by default, knack in the user's cache directory
	Progress io.Writer   // told about downloads and long indexing; may be nil
	Model    model.Model // the picker; needed only with Settings.Picker
}
